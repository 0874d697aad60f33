import pytest

from contour_classifier.batch.spellings import (
    SPELLING_COLUMNS,
    choose_name,
    create_spelling_finder,
    create_spelling_rows,
    is_spelling_row,
    read_spelling_decision,
)
from contour_classifier.errors import InputError
from contour_classifier.naming import Profile, get_spelling_key
from contour_classifier.tables import read_table, write_table
from support.report_views import build_report, compute_id, create_set_view, create_structure_view

SWAPPED = {"attention": "swapped", "has_output_conflict": True}
SET_VIEWS = [
    create_set_view(
        "north/1/RS.dcm",
        [
            create_structure_view("lt par", "Parotid_L", organ="Parotid_L", volume_cc=20.0),
            create_structure_view("lung", "Lung_L"),
            create_structure_view("1-2"),
            create_structure_view(" "),
        ],
    ),
    create_set_view(
        "north/2/RS.dcm",
        [create_structure_view("lt par", "Parotid_R", organ="Parotid_R", volume_cc=31.0, **SWAPPED)],
    ),
    create_set_view(
        "south/RS.dcm",
        [create_structure_view("LT_PAR", volume_cc=None), create_structure_view("lung", "Lung_R", organ="Lung_R")],
    ),
]


def create_rows(decisions=None, set_views=SET_VIEWS):
    rows = create_spelling_rows(build_report(set_views).get_spellings(), decisions or {})
    return {row["spelling"]: row for row in rows}


@pytest.fixture
def read_decisions(tmp_path):
    def write_and_read(rows, set_views=SET_VIEWS):
        write_table(tmp_path / "spellings.csv", SPELLING_COLUMNS, rows)
        table = read_table(tmp_path / "spellings.csv", ["accept", "new_name"], ["key", "spelling", "proposed_name"])
        assert all(map(is_spelling_row, table.rows))
        find_spelling = create_spelling_finder(lambda: set_views, compute_id)
        return dict(filter(None, (read_spelling_decision(row, Profile(), find_spelling) for row in table.rows)))

    return write_and_read


def test_a_row_summarizes_the_structures_of_one_spelling():
    rows = create_rows()
    assert list(rows) == ["lt par", "lung", "1-2"]
    assert rows["lt par"] | {"key": "", "sites": ""} == {
        **{"spelling": "lt par", "count": 3, "open_count": 2, "conflict_count": 1, "proposed_name": "Parotid_L"},
        **{"accept": "", "new_name": "", "geometry": "Parotid_L (1), Parotid_R (1), empty (1)"},
        **{"min_volume_cc": 20.0, "max_volume_cc": 31.0, "directories": "north (2), south (1)"},
        **{"variants": "lt par (2), LT_PAR (1)", "key": "", "sites": ""},
    }
    assert (rows["lung"]["proposed_name"], rows["lung"]["sites"]) == ("Lung_L | Lung_R", "head (1), thorax (1)")


@pytest.mark.parametrize("proposals", [["Brain", None, None], ["Brain", "Heart", "Liver", "Larynx", "Rectum"]])
def test_a_spelling_without_a_common_meaning_has_no_proposal(proposals):
    set_views = [create_set_view(str(i), [create_structure_view("ROI 1", name)]) for i, name in enumerate(proposals)]
    assert create_rows(set_views=set_views)["ROI 1"]["proposed_name"] == ""


def test_an_empty_structure_can_supply_the_proposal():
    set_views = [create_set_view("RS.dcm", [create_structure_view("bolus", "Bolus", volume_cc=None)])]
    assert create_rows(set_views=set_views)["bolus"]["proposed_name"] == "Bolus"


@pytest.mark.parametrize(
    "decisions",
    [{}, {"lt par": ("Parotid_L",), "lung": ("Lung_L", "Lung_R"), "1-2": ()}, {"lung": ("Lungs",), "1-2": ("zRing",)}],
)
def test_stored_decisions_round_trip_through_the_table(read_decisions, decisions):
    rows = create_rows({get_spelling_key(spelling): names for spelling, names in decisions.items()})
    assert read_decisions(rows.values()) == decisions


@pytest.mark.parametrize(
    ("spelling", "edits", "message"),
    [
        ("lt par", {"new_name": "Parotd_L"}, "Parotid_L"),
        ("lt par", {"new_name": "Parotid_L", "accept": "no"}, "accept says no"),
        ("lt par", {"proposed_name": "Brain"}, "type other names under new_name"),
        ("lt par", {"accept": "maybe"}, "write yes or no"),
        ("1-2", {"accept": "yes"}, "no proposed_name"),
        ("1-2", {"spelling": "02-Jan", "new_name": "zRing"}, "spelling is not what was written"),
    ],
)
def test_an_ambiguous_row_is_refused(read_decisions, spelling, edits, message):
    with pytest.raises(InputError, match=message):
        read_decisions([create_rows()[spelling] | edits])


def test_a_converted_spelling_without_a_decision_is_harmless(read_decisions):
    assert read_decisions([create_rows()["1-2"] | {"spelling": "02-Jan"}]) == {}


def test_a_row_that_the_user_added_is_checked_like_a_typed_name(read_decisions):
    assert read_decisions([{"spelling": "kaak", "new_name": "Bone_Mandible"}]) == {"kaak": ("Bone_Mandible",)}
    with pytest.raises(InputError, match="Xyzzy"):
        read_decisions([{"spelling": "kaak", "proposed_name": "Xyzzy", "accept": "yes"}])


def test_a_key_from_the_report_accepts_only_the_proposal_that_was_shown(read_decisions):
    key = build_report(SET_VIEWS).get_spellings()[0].compute_report_key(compute_id)
    assert read_decisions([{"key": key, "accept": "yes"}]) == {"lt par": ("Parotid_L",)}
    changed_views = [create_set_view("RS.dcm", [create_structure_view("lt par", "Brain")])]
    assert read_decisions([{"key": key, "accept": "no"}], changed_views) == {"lt par": ()}
    with pytest.raises(InputError, match="has changed"):
        read_decisions([{"key": key, "accept": "yes"}], changed_views)
    with pytest.raises(InputError, match="matches no spelling"):
        read_decisions([{"key": key, "accept": "yes"}], [])


@pytest.mark.parametrize(
    ("names", "proposed_name", "has_conflict", "contradicted_names", "expected"),
    [
        (["Body"], "Skin", False, [], "Body"),
        (["Heart"], None, False, [], "Heart"),
        (["Lens_L"], "Lens_R", True, ["Lens_L"], None),
        (["Heart"], "Heart", False, ["Heart"], None),
        (["Lung_L", "Lung_R"], "Lung_R", False, [], "Lung_R"),
        (["Lung_L", "Lung_R"], None, False, [], None),
        (["Brain", "Heart"], None, False, ["Brain"], None),
        (["Brain", "Heart"], "Heart", True, [], None),
        ([], "Heart", False, [], ""),
        ([], "Lens_R", True, [], None),
    ],
)
def test_the_name_that_a_decision_gives_one_structure(names, proposed_name, has_conflict, contradicted_names, expected):
    assert choose_name(names, proposed_name, has_conflict, contradicted_names.__contains__) == expected

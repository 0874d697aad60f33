from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.errors import InputError
from contour_classifier.naming import Profile, read_profile, write_profile
from contour_classifier.tables import is_xlsx_available
from support.predictions import create_box, create_prediction, create_result

EXAMPLE = Path(__file__).parents[2] / "Resources" / "naming-profile.csv"
HEADER = "standard_name,synonyms,output_name\n"


def read_profile_text(directory, text, encoding="utf-8"):
    path = directory / "profile.csv"
    path.write_bytes(text.encode(encoding))
    return read_profile(path)


@pytest.mark.parametrize(
    ("name", "organ", "status", "proposed"),
    [
        ("RDZEN_KREGOWY", "SpinalCord", "rename", "SpinalCord"),
        ("Przyusznica L", "Parotid_L", "rename", "Parotid_L"),
        ("Przyusznica L", "Parotid_R", "review", "Parotid_R"),
        ("rdzeń", "Larynx", "review", "Larynx"),
        ("Bone_Mandible", "Bone_Mandible", "rename", "Mandible"),
        ("Mandible", "Bone_Mandible", "compliant", "Mandible"),
        ("ROI_3", "Glnd_Submand_L", "rename", "Submand_L"),
        ("ptv boost", None, "rename", "PTV_High"),
        ("SKIN", "Body", "rename", "Body"),
        ("CouchSurface", None, "keep", None),
    ],
)
def test_the_example_profile(name, organ, status, proposed):
    profile = read_profile(EXAMPLE)
    (entry,) = create_result([(name, create_prediction(organ))], profile)
    assert (entry.status, entry.proposed_name, entry.organ, profile.notices) == (status, proposed, organ, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_profile_as_excel_saves_it(tmp_path, encoding, separator):
    text = "Our names,,\r\n,,\r\nStandard Name,Synonyms,Output name\r\nspinalcord ,Rückgrat,Cord\r\n,,\r\n"
    saved = read_profile_text(tmp_path, text.replace(",", separator), encoding)
    assert saved == read_profile_text(tmp_path, HEADER + "SpinalCord,Rückgrat,Cord\n")
    assert saved.read("RUECKGRAT").organ == "SpinalCord"


@pytest.mark.parametrize(("encoding", "synonym"), [("cp1250", "ślinianka"), ("cp1251", "околоушная")])
def test_a_legacy_code_page_is_named_as_the_cause(tmp_path, encoding, synonym):
    with pytest.raises(InputError, match="UTF-8"):
        read_profile_text(tmp_path, f"{HEADER}Parotid_L,{synonym},\n", encoding)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,alias\nBrain,x\n", "standard_name"),
        ("standard_name,alias\nBrain,x\n", "synonyms"),
        ("standard_name,synonyms,output\nBrain,x,y\n", "output_name"),
        (HEADER + "Wibble,x,\n", 'Line 2 of profile.csv: "Wibble" is not a TG-263 name'),
        (HEADER + "Brain,x,\nLarynx,X,\n", "Line 3 .* cannot mean both Brain and Larynx"),
        (HEADER + "Brain,,Out\nLarynx,,OUT\n", "cannot mean both"),
        (HEADER + "Lens_L,,Lens_R\n", "cannot mean both"),
        (HEADER + "Lens_L,rt lens,\n", "cannot mean both"),
        (HEADER + "Brain,,A\nBrain,,B\n", "already has"),
        (HEADER + "Parotid,,Par\n", "Parotid_L and Parotid_R"),
        (HEADER + "Brain,,a\\b\n", "backslash"),
        (HEADER + "Brain,a,b,c\n", "more cells"),
        ("standard_name,synonyms,format_version\nBrain,x,3\n", "version 2"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_profile_text(tmp_path, text)


def test_rows_and_columns_without_effect_are_reported(tmp_path):
    rows = ["Brain,x,,checked", "Heart,,,", "Brain,X,,", "Cavity_Oral,oral cavity,,", "Liver,Liver,Liver,"]
    profile = read_profile_text(tmp_path, "standard_name,synonyms,output_name,remarks\n" + "\n".join(rows))
    assert "remarks" in profile.notices[0]
    assert [notice.split()[1] for notice in profile.notices[1:]] == ["3", "4", "5", "6"]


def test_a_saved_profile_is_read_without_notices(tmp_path):
    write_profile(Profile().add_synonyms({"oral cavity": "Cavity_Oral", "Rectum": "Rectum"}), tmp_path / "saved.csv")
    assert read_profile(tmp_path / "saved.csv").notices == ()


def test_a_redefined_standard_name_keeps_its_meaning_where_only_that_fits():
    profile = Profile().add_synonyms({"SKIN": "Body"})
    (entry,) = create_result([("Skin", create_prediction(None), create_box(30))], profile)
    assert (entry.status, entry.conflict) == ("compliant", False)


DECISIONS = {
    "Borders": "zBorders",
    "PTV_TOTAL": "PTV^Total",
    "HEART4": "Heart",
    "a|b; c": "Lips",
    "Gland X": ["Parotid_L", "Parotid_R"],
    "SC PRV": "SpinalCord_PRV05",
    "Ring 1": "",
    "Spinal Canal": "SpinalCanal",
}


@pytest.mark.parametrize("file_name", ["saved.csv", *["saved.xlsx"] * is_xlsx_available()])
def test_saved_decisions_need_no_second_review(tmp_path, file_name):
    write_profile(Profile().add_synonyms(DECISIONS), tmp_path / file_name)
    organs = {"HEART4": "Heart", "Gland X": "Parotid_R"}
    rows = [(name, create_prediction(organs.get(name))) for name in list(DECISIONS)[:-1] if "|" not in name]
    rows.append(("Spinal Canal", None))
    result = create_result(rows, read_profile(tmp_path / file_name))
    expected = ["zBorders", "PTV^Total", "Heart", "Parotid_R", "SpinalCord_PRV05", "SpinalCanal"]
    assert (list(result.renames().values()), result.get_reviews_without_conflict()) == (expected, [])
    assert result.profile.read("A|B; C").root == "Lips"


def test_a_helper_for_a_placeholder_and_differing_margins_are_saved():
    profile = Profile().add_synonyms({"Number1": "zNumber1", "SC PRV": ["SpinalCord_PRV05", "SpinalCord_PRV06"]})
    assert list(profile.synonyms.values()) == ["zNumber1", "SpinalCord_PRV"]


def test_decisions_about_particular_contours_are_not_saved():
    decisions = {"Lens_L": "Lens_R", "ROI_1": "Heart", "thing 2": ["Heart", "Liver"]}
    assert Profile().add_synonyms(decisions) == Profile()


@given(st.dictionaries(st.text(st.characters(categories="LNPS") | st.just(" ")), st.sampled_from(["Heart", "zA", ""])))
def test_any_spelling_survives_saving(tmp_path_factory, decisions):
    path, profile = tmp_path_factory.mktemp("profile") / "saved.csv", Profile().add_synonyms(decisions)
    write_profile(profile, path)
    assert read_profile(path) == profile

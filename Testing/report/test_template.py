import pytest

from contour_classifier.batch.template_matrix import TemplateMatrix
from contour_classifier.errors import InputError
from contour_classifier.naming import read_profile
from contour_classifier.template import Candidate, Template, read_template
from support.predictions import create_prediction, create_result
from support.report_views import create_set_view, create_structure_view


@pytest.fixture
def parse_template(tmp_path):
    def parse_text(text, profile=None):
        (tmp_path / "protocol.csv").write_text(text, encoding="utf-8")
        return read_template(tmp_path / "protocol.csv", profile)

    return parse_text


def get_statuses(matches):
    return {match.required_name: (match.status, match.structure_id) for match in matches}


@pytest.mark.parametrize(
    "text",
    [
        "Brainstem\nLens\nParotid_L\nPTV*\n",
        "standard_name\nBRAINSTEM\nlens\nLt Parotid\nptv*\nBrainstem\n",
        "Protocol 12\n\nStructure;\nBrainstem;\n;\nLens_L;\nLens_R;\n Parotid_L ;\nPTV*;\n",
    ],
)
def test_equivalent_files_give_the_same_template(parse_template, text):
    template = parse_template(text)
    assert (template.names, template.notices) == (("Brainstem", "Lens_L", "Lens_R", "Parotid_L", "PTV*"), ())


def test_a_paired_organ_requires_both_sides_and_a_plural_one_structure(parse_template):
    assert parse_template("Parotid\nLungs").names == ("Parotid_L", "Parotid_R", "Lungs")


def test_another_column_is_reported(parse_template):
    assert parse_template("name,required\nBrain,no").notices == ('The column "required" of protocol.csv is ignored.',)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Brain\nXyzzy\n", r'Line 2 of protocol\.csv: "Xyzzy"'),
        ("Brain\nPVT*\n", "Line 2"),
        ("standard_nmae\nBrain\n", "did you mean standard_name"),
        ("OAR,Dose\nBrain,54\n", "header row that names standard_name"),
        ("name\n", "lists no structure"),
        ("".join(f"zRing{index}\n" for index in range(501)), "limit of 500"),
    ],
    ids=["unknown name", "unknown prefix", "misspelled heading", "unknown headings", "empty", "too long"],
)
def test_an_invalid_template_is_refused(parse_template, text, message):
    with pytest.raises(InputError, match=message):
        parse_template(text)


def test_a_result_has_each_status():
    result = create_result(
        [
            ("ROI 1", create_prediction("Brainstem")),
            ("Lens_L", create_prediction("Lens_R")),
            ("OpticChiasm", None),
            ("ROI 2", create_prediction("Larynx", is_confident=False)),
        ]
    )
    template = Template(("Brainstem", "Lens_L", "Lens_R", "OpticChiasm", "Larynx"))
    matches = template.check_result(result)
    assert get_statuses(matches) == {
        "Brainstem": ("present", "0"),
        "Lens_L": ("conflict", "1"),
        "Lens_R": ("conflict", "1"),
        "OpticChiasm": ("empty", "2"),
        "Larynx": ("missing", None),
    }
    assert [match.volume_cc for match in matches[::3]] == [result.structures[0].volume_cc, None]
    after_review = get_statuses(template.check_result(result, {"0": "Lens_L", "1": "Lens_R", "3": "Larynx"}))
    assert [status for status, _ in after_review.values()] == ["conflict", "conflict", "present", "empty", "present"]


@pytest.mark.parametrize(
    ("required_name", "structures", "expected"),
    [
        ("Brain", [("Brain", None), ("Brain^MR", 9)], ("present", "Brain^MR")),
        ("Brain", [("Brain^MR", 9), ("Brain", 5)], ("present", "Brain")),
        ("Lung_L", [("Lung~_L", 9), ("Lungs", 9), ("zLung_L", 9), ("Lung_L-GTV", 9)], ("missing", None)),
        ("SpinalCord", [("SpinalCord_PRV05", 9)], ("missing", None)),
        ("PTV*", [("PTV_7000", 5), ("PTV_5600", 9), ("zPTV", 20)], ("present", "PTV_5600")),
        ("PTV", [("PTV_7000", 5)], ("missing", None)),
    ],
)
def test_the_structure_that_satisfies_a_name(required_name, structures, expected):
    candidates = [Candidate(name, name, None, False, volume_cc) for name, volume_cc in structures]
    assert get_statuses(Template((required_name,)).match_candidates(candidates))[required_name] == expected


def test_output_names_of_the_profile_satisfy_their_standard_name(parse_template, tmp_path):
    (tmp_path / "profile.csv").write_text("standard_name,output_name\nBone_Mandible,JAW1\n")
    template = parse_template("JAW1", read_profile(tmp_path / "profile.csv"))
    matches = template.match_candidates([Candidate("1", "JAW1", None, False, 60.0)])
    assert get_statuses(matches) == {"Bone_Mandible": ("present", "1")}


def test_the_matrix_has_a_row_for_each_set_and_marks_outliers():
    matrix = TemplateMatrix(Template(("Parotid_L", "Brain")))
    for index, volume_cc in enumerate([20, 24, 28, 33, 38, 2.5, 300, None]):
        structures = [create_structure_view("lt par", output_name="Parotid_L", volume_cc=volume_cc)]
        structures += [create_structure_view("Brain", volume_cc=10.0**index)] * (index in (0, 1, 2, 6))
        matrix.add_set(create_set_view(f"{index}.dcm", structures))
    matrix.add_set(create_set_view("truncated.dcm", error="The file is truncated."))
    rows = list(matrix.iter_rows())
    assert all(row.keys() <= set(matrix.columns) for row in rows)
    assert [row["volume_outliers"] for row in rows] == [""] * 5 + ["Parotid_L"] * 2 + [""] * 2
    assert [row["is_complete"] for row in rows] == ["yes"] * 3 + ["no"] * 3 + ["yes", "no", "no"]
    assert (rows[3]["Parotid_L"], rows[3]["Parotid_L volume_cc"], rows[3]["Brain"]) == ("present", 33, "missing")
    assert (rows[7]["Parotid_L"], rows[8].get("Parotid_L"), rows[8]["error"]) == (
        "empty",
        None,
        "The file is truncated.",
    )


def test_equal_volumes_do_not_make_a_small_difference_an_outlier():
    matrix = TemplateMatrix(Template(("Brain",)))
    for index, volume_cc in enumerate([1300] * 6 + [1500, 400]):
        matrix.add_set(create_set_view(str(index), [create_structure_view("Brain", volume_cc=volume_cc)]))
    assert [row["volume_outliers"] for row in matrix.iter_rows()] == [""] * 7 + ["Brain"]

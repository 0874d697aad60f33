import csv
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contour_classifier.naming import STANDARD_NAMES, read_name, standardize_name, validate
from contour_classifier.naming.nomenclature import PAIRED_ROOTS

LINES = Path(__file__).with_name("spellings.txt").read_text("utf-8").splitlines()[1:]


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.partition(":")[0])
def test_clinic_spellings(line):
    expected, spellings = line.split(": ", 1)
    standardized = {spelling: standardize_name(spelling) or "-" for spelling in spellings.split("|")}
    assert standardized == dict.fromkeys(standardized, expected)


def test_the_labeled_clinic_spellings(real_data):
    with (real_data / "names.csv").open(encoding="utf-8") as file:
        expected = {row["name"]: row["expected"] or None for row in csv.DictReader(file)}
    assert {name: standardize_name(name) for name in expected} == expected


@pytest.mark.parametrize("convert_case", [str, str.lower, str.upper])
def test_every_fixed_name_is_read_in_any_letter_case(convert_case):
    assert [name for name in STANDARD_NAMES if standardize_name(convert_case(name)) != name] == []


def test_every_sided_name_is_composed_from_its_words():
    names = [name for name in STANDARD_NAMES if name.endswith("_R") and name != "LN_lliac_Int_R"]
    spellings = {name: "Right " + " ".join(reversed(name.split("_")[:-1])) for name in names}
    assert [name for name, spelling in spellings.items() if standardize_name(spelling) != name] == []


KINDS = {
    "placeholder": "| |ROI_7|Segment_3|Label_3|structure 12|New ROI|ROI no. 7|s07|a3f9c2d1|k3x9q2|Contour|Segment A",
    "target": "PTV70|gtv|CTV parotid L|PTV_Larynx|Parotid node|Lung tumor|PTV+5mm",
    "prv": "cord+5|Cord 5mm|5mm cord|PRV_cord|cordPRV3|Brainstem exp|BS + 0.3|Heart+5mm",
    "subtraction": "Parotid_L-PTV|Parotis li ohne PTV|Brain-Brainstem",
    "helper": "optParotidL|Chiasm_opt|zcord|zROI1|_Cord|Couch|Cord-|Skin 5mm|Body+5mm|cord extend|95%|54Gy|PTV56-PTV70",
    "other": "old|ROI 7 copy|Eyelid L|LEFT",
    "unknown": "Xylofon|肝臓腫瘤|N1|70|L|4R",
}


@pytest.mark.parametrize(("kind", "names"), KINDS.items())
def test_kinds_of_name(kind, names):
    assert {name: read_name(name).kind for name in names.split("|")} == dict.fromkeys(names.split("|"), kind)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("ITV 4D", "ITV^4D"),
        ("GTV SUV40", "GTV^SUV40"),
        ("GTV T2", "GTV^T2"),
        ("GTV 50%", None),
        ("GTV PET", "GTV_PT1"),
        ("PTV70-3mm", "PTV_7000-03"),
        ("CTV54 left", "CTV_5400^left"),
        ("L parotid opt", "zL_parotid_opt"),
        ("Ring 1", "zRing_1"),
        ("Skin 5mm", "zSkin_5mm"),
        ("Dose 5200[cGy]", "zDose_5200cGy"),
        ("Couch", None),
    ],
)
def test_an_uncertain_name_keeps_its_text_and_gets_no_invented_dose(name, form):
    assert (read_name(name).form, standardize_name(name)) == (form, None)


@given(
    st.sampled_from(sorted(root for root in PAIRED_ROOTS if f"{root}_L" in STANDARD_NAMES)),
    st.sampled_from([("L", "Lt"), ("L", "Left"), ("L", "li"), ("L", "gauche"), ("R", "R"), ("R", "rechts")]),
    st.sampled_from([" ", "_", "-", ".", " - "]),
    st.sampled_from([str, str.upper, str.lower, str.title]),
    st.sampled_from(["", "17_", "23 "]),
    st.booleans(),
)
@settings(max_examples=300)
def test_case_separators_numbering_and_order_do_not_matter(root, side, separator, convert_case, prefix, is_side_first):
    parts = [side[1], root] if is_side_first else [root, side[1]]
    assert standardize_name(prefix + convert_case(separator.join(parts))) == f"{root}_{side[0]}"


@given(
    st.uuids() | st.integers(10_000) | st.binary(min_size=4, max_size=16).map(bytes.hex), st.sampled_from(["", "ROI_"])
)
def test_generated_ids_are_placeholders(value, prefix):
    assert read_name(f"{prefix}{value}").kind == "placeholder"


PIECES = st.text(max_size=6) | st.sampled_from(["PTV", "cord", "opt", "prv", "mm", "lung", "70", " ", *"z^-+~5²٣¼L"])


@given(st.lists(PIECES).map("".join))
@settings(max_examples=500)
def test_any_text_is_parsed_and_its_standard_name_is_valid_and_stable(name):
    form = read_name(name).format_name()
    assert form is None or validate(form) == []
    assert not (standard_name := standardize_name(name)) or standardize_name(standard_name) == standard_name

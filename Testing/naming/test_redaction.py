import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contour_classifier.naming import STANDARD_NAMES, Profile, redact_name
from support.predictions import create_prediction, create_result

RECOGNIZED = (
    "Lt Parotid|Parotis li.|Leber|Brain-Brainstem|SMG_R|PTV70|ptv 59,4 Gy|PTV_6996|GTV node 2|GTV-1|cord+5mm|"
    "Lungs - GTV|Ring 1|zRing_1|"
    "ROI_7|Level II L|rib_left_4|Rectum_old|CouchSurface|Dose 95%|Lens_R^2|PTV_Liver_2000x3|SC PRV|Hüftkopf re|CTV_HR|"
    "Femoral Head Lt|Lung B|PTV1 70|optBladder|GTVn"
)


@pytest.mark.parametrize("name", RECOGNIZED.split("|"))
def test_recognized_names_are_kept_whole(name):
    assert redact_name(name) == name


def test_every_fixed_name_and_output_name_is_kept():
    assert [name for name in STANDARD_NAMES if redact_name(name) != name] == []
    assert redact_name("Kiefer U", Profile({}, {"Bone_Mandible": "Kiefer U"})) == "Kiefer U"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Parotid_L_Smith", "Parotid_L_*"),
        ("SmithParotid L", "*Parotid L"),
        ("PTV70 Müller", "PTV70 *"),
        ("PTV70 Hart", "PTV70 *"),
        ("Long, John", "*"),
        ("Heart Li", "Heart *"),
        ("Kidny R", "*"),
        ("Mandel", "*"),
        ("Hart", "*"),
        ("Bowell", "*"),
        ("Parotid_L Wall", "Parotid_L *"),
        ("Waters PTV70", "* PTV70"),
        ("Heart J.R.", "Heart *."),
        ("PTV^JS", "PTV^*"),
        ("PTV_1961", "PTV_*"),
        ("PTV_4711", "PTV_*"),
        ("PTV70_1234567", "PTV70_*"),
        ("GTV 12.03.61", "GTV *"),
        ("GTV 3 Mar 61", "GTV *"),
        ("Cord ID 12", "Cord *"),
        ("zSmith_ring", "z*_ring"),
        ("王 Liver", "* Liver"),
    ],
)
def test_identity_is_redacted(name, expected):
    assert redact_name(name) == expected


def test_identifiers_are_redacted_even_where_they_are_anatomy():
    assert redact_name("LEBER", identifiers=["Leber"]) == "*"
    assert redact_name("PTV_6600", identifiers=["6600"]) == "PTV_*"


SURNAMES = st.sampled_from(
    ["Smith", "Müller", "O'Brien", "Nguyen", "Livre", "Hearn", "Lungu", "Bladen", "Lenz", "Иванов"]
)
DATES = st.builds(
    lambda date, pattern: date.strftime(pattern),
    st.dates().filter(lambda date: date.year > 999).map(lambda date: date.replace(day=1, year=1920 + date.year % 79)),
    st.sampled_from(["%Y%m%d", "%d.%m.%Y", "%m/%d/%y", "%Y-%m-%d", "%d %m %y", "%d%b%Y", "%d%m%y", "%d_%m_%Y"]),
)
RECORD_NUMBERS = st.from_regex(r"[A-Z]{0,2}[0-9]{6,9}|[0-9]{3}-[0-9]{2}-[0-9]{4}", fullmatch=True)


@given(
    st.sampled_from(["Parotid_L", "lt lung", "PTV", "CTV high", "cord prv", "ring", "ROI", "zOpt"]),
    SURNAMES | DATES | RECORD_NUMBERS,
    st.sampled_from([" ", "_", "-", "^"]),
    st.sampled_from([str, str.upper, str.lower]),
    st.booleans(),
)
@settings(max_examples=500)
def test_planted_identity_reaches_no_redacted_name_and_no_reason(name, identity, separator, convert_case, is_first):
    planted = separator.join([convert_case(identity), name] if is_first else [name, convert_case(identity)])
    (entry,) = create_result([(planted, create_prediction(None))])
    shown = f"{redact_name(planted)} {redact_name(entry.proposed_name or '')}".casefold()
    parts = re.findall(r"\d+|[^\W\d]{3,}", identity.casefold())
    assert [part for part in parts if part in shown] == []
    assert [part for part in parts if len(part) > 3 and part in f"{entry.reason} {entry.broken_rule}".casefold()] == []

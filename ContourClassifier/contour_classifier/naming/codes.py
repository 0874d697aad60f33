"""What a name implies for the coded attributes of a structure."""

from dataclasses import dataclass

from .compliance import standardize_name
from .nomenclature import FMA_IDS, OPPOSITE_SIDE, split_side
from .parsed_name import ParsedName
from .profile import Profile

# The worksheet gives these the code of the other side or of another structure, so no file gets it.
_UNRELIABLY_CODED_ROOTS = ("Femur_Neck", "LN_Sclav", "Proc_Condyloid", "V_Iliac", "V_Iliac_Int", "V_Jugular_Int")
_RELIABLE_FMA_IDS = {
    name: fma_id
    for name, fma_id in FMA_IDS.items()
    if fma_id and split_side(name)[0] not in _UNRELIABLY_CODED_ROOTS and name != "CN_IX_R"
}

_TYPES_BY_ROOT = {"Body": "EXTERNAL", "External": "EXTERNAL", "Bolus": "BOLUS", "Markers": "MARKER"}
_TYPES_BY_TARGET_PREFIX = {"GTV": "GTV", "IGT": "GTV", "CTV": "CTV", "ICT": "CTV", "PTV": "PTV"}


@dataclass(frozen=True)
class NameDescription:
    """The result of `describe_name`."""

    standard_name: str | None
    root: str
    """The anatomy that the name refers to, also as a PRV or a helper; "" if none."""
    side: str
    """"L", "R" or ""."""
    fma_id: str | None
    """Only if the name is exactly that anatomy."""
    interpreted_type: str
    """The RT ROI Interpreted Type, or "" if the name does not determine it."""


def describe_name(name: str, profile: Profile | None = None) -> NameDescription:
    """Return the anatomy, side, FMA code and interpreted type that `name` states.

    Args:
        name: A structure's name, description or code meaning, in any spelling.
        profile: A clinic's synonyms and output names.

    >>> describe_name("Left parotid gland")
    NameDescription(standard_name='Parotid_L', root='Parotid', side='L', fma_id='59798', interpreted_type='ORGAN')
    """
    parsed = (profile or Profile()).read(name)
    root = "" if parsed.is_uncertain and parsed.kind == "anatomy" else parsed.root
    is_whole_anatomy = root and parsed.kind == "anatomy" and not parsed.extra_words and not parsed.is_partial
    return NameDescription(
        standardize_name(name, profile),
        root,
        parsed.side if parsed.side in OPPOSITE_SIDE else "",
        _RELIABLE_FMA_IDS.get(parsed.anatomy_name) if is_whole_anatomy else None,
        _get_interpreted_type(parsed) if is_whole_anatomy or parsed.kind != "anatomy" else "",
    )


def _get_interpreted_type(parsed: ParsedName) -> str:
    if parsed.kind == "target":
        return _TYPES_BY_TARGET_PREFIX.get((parsed.form or "")[:3], "")
    if parsed.kind == "anatomy":
        # Nodal levels are targets as often as they are organs at risk.
        is_organ = FMA_IDS.get(parsed.anatomy_name) and not parsed.root.startswith("LN")
        return _TYPES_BY_ROOT.get(parsed.root, "ORGAN" if is_organ else "")
    return "AVOIDANCE" if parsed.kind == "prv" else ""


def find_name_by_fma_id(fma_id: str) -> str | None:
    """Return the TG-263 name of an FMA code, or None if no name has it or names of different sides share it.

    >>> find_name_by_fma_id("59798")
    'Parotid_L'
    """
    names = [name for name, code in _RELIABLE_FMA_IDS.items() if code == fma_id]
    return names[0] if len({split_side(name)[1] for name in names}) == 1 else None

"""Standardizing a name, and checking a name that a structure has or that a person typed."""

import re
from difflib import get_close_matches

from ..errors import InputError
from .evidence import ContourEvidence
from .fit import assess_fit
from .grammar import is_standard_name, validate
from .nomenclature import FMA_IDS, PAIRED_ROOTS, join_side
from .profile import Profile
from .reading import MAX_NAME_LENGTH, read_name

SUGGESTION_COUNT = 3

_WHOLE_DOSE_GY = re.compile(r"_([1-9]\d?)Gy$")
_NAMES_BY_FOLDED_NAME = {name.casefold(): name for name in FMA_IDS}


def standardize_name(name: str, profile: Profile | None = None) -> str | None:
    """Return the TG-263 name that says the same as `name`, from the text alone.

    Args:
        name: A structure's name in any spelling.
        profile: A clinic's synonyms. Its output names are not applied.

    Returns:
        None if the name is unknown, ambiguous or a helper's, lacks its side, or says more than TG-263 can express.

    >>> standardize_name("Lt Fem Head"), standardize_name("PTV 50,4"), standardize_name("GTV 50%")
    ('Femur_Head_L', 'PTV_5040', None)
    """
    parsed = (profile or Profile()).read(name)
    if not parsed.is_from_profile and (fixed_name := _NAMES_BY_FOLDED_NAME.get(name.strip().casefold())):
        return fixed_name
    if parsed.kind == "helper" and name.lstrip()[:1] in "z_" and not parsed.is_from_profile:
        return None
    standard_name = None if parsed.is_uncertain or parsed.extra_words else parsed.format_name()
    # A dose in Gy is valid, but TG-263 prefers cGy.
    return standard_name and _WHOLE_DOSE_GY.sub(lambda match: f"_{match[1]}00", standard_name)


def find_broken_rule(name: str, profile: Profile | None = None) -> str | None:
    """Return the first rule of TG-263 that the text of `name` breaks, or None. The sentence does not quote `name`.

    Args:
        name: A structure's name.
        profile: A clinic's profile, whose output names are valid too.

    >>> find_broken_rule("Chestwall"), find_broken_rule("Hart")
    (None, 'The name is not in the TG-263 worksheet.')
    """
    if profile and name in profile.outputs.values():
        return None
    parsed = read_name(name)
    if is_standard_name(name) and (name[0] not in "z_" or parsed.kind != "anatomy"):
        return None
    if problems := validate(name):
        return problems[0]
    if name in PAIRED_ROOTS:
        return "A paired structure needs its side, as _L or _R."
    if name.casefold() in _NAMES_BY_FOLDED_NAME:
        return "A name has the letter case of the TG-263 worksheet."
    return "The name is not in the TG-263 worksheet."


def check_typed_name(name: str, profile: Profile | None = None) -> str:
    """Return the name to write for a name that a person typed: the same, with its letter case corrected.

    Args:
        name: The typed text.
        profile: A clinic's profile. Its output names are valid, and its synonyms stand for their names.

    Raises:
        InputError: If the name is neither TG-263 nor in the profile. The message lists the nearest valid names.

    >>> check_typed_name(" parotid_l")
    'Parotid_L'
    """
    profile, name = profile or Profile(), name.strip()
    if not (rule := find_broken_rule(name, profile)):
        return name
    standard_name = standardize_name(name, profile)
    if standard_name and (standard_name.casefold() == name.casefold() or profile.read(name).is_from_profile):
        return profile.get_output_name(standard_name)
    suggestions = ", ".join(_find_nearest_names(name[:MAX_NAME_LENGTH], profile))
    raise InputError(f'"{name[:MAX_NAME_LENGTH]}" is not a TG-263 name. {rule} Nearest valid names: {suggestions}.')


def _find_nearest_names(name: str, profile: Profile) -> list[str]:
    parsed = profile.read(name)
    meant = [parsed.format_name(), *(join_side(parsed.root, side) for side in "LR")]
    names = _NAMES_BY_FOLDED_NAME | {output_name.casefold(): output_name for output_name in profile.outputs.values()}
    similar = [names[key] for key in get_close_matches(name.casefold(), names, SUGGESTION_COUNT, cutoff=0)]
    valid = (candidate for candidate in meant + similar if candidate and not find_broken_rule(candidate, profile))
    return list(dict.fromkeys(valid))[:SUGGESTION_COUNT]


def find_conflict(name: str, contour: ContourEvidence | None, profile: Profile | None = None) -> str | None:
    """Return how a new name contradicts a contour, or None if it does not.

    Args:
        name: A name that passed `check_typed_name`.
        contour: The `contour` of a `StructureResult`; None for an empty structure, which contradicts no name.
        profile: A clinic's profile, to read its output names.

    >>> find_conflict("Lips", ContourEvidence(volume_cc=1400))
    'The name says Lips, but 1400 cc is too large for that.'
    """
    is_output_name = profile is not None and name in profile.outputs.values()
    parsed = profile.read(name) if profile and is_output_name else read_name(name)
    if contour is None or not parsed.root:
        return None
    fit = assess_fit(parsed, contour)
    return fit.reason if fit.level == "conflict" else None

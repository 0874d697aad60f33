"""Reading the names of a set together: a shared prefix or suffix says nothing, and neither does mere numbering."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ..geometry import Structure
from .parsed_name import ParsedName
from .profile import Profile
from .tokens import SIDE_CONCEPTS, tokenize_name
from .vocabulary import ANATOMY_CONCEPTS

MIN_ORGANS_PER_SERIES = 3
MIN_CLARIFIED_NAMES = 2

# Where an affix may end: at a separator, between a letter and a digit, or at a capital in camel case.
_BOUNDARY = re.compile(r"(?<![^\W_])(?=[^\W_])|(?<=[^\W_])(?![^\W_])|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_MEANINGFUL_CONCEPTS = ANATOMY_CONCEPTS | {"target_type", "target", "prv", "expansion", "helper", "unit", "partial"}


def read_set_names(
    structures: Sequence[Structure], organs: Mapping[str, str | None], profile: Profile
) -> dict[str, ParsedName]:
    """Return what each structure's name states, by id.

    Args:
        structures: All the structures of a set.
        organs: The organ that geometry found, by id, for each structure that has a volume.
        profile: The clinic's synonyms.
    """
    names = [structure.name for structure in structures]
    stripped = _strip_shared_affixes(names, profile)
    parsed = {
        structure.id: whole if (whole := profile.read(structure.name)).is_from_profile else profile.read(name)
        for structure, name in zip(structures, stripped, strict=True)
    }
    for id_ in _find_serial_names([structure for structure in structures if structure.id in organs], parsed, organs):
        parsed[id_] = ParsedName("placeholder")
    return parsed


def _strip_shared_affixes(names: list[str], profile: Profile) -> list[str]:
    """Remove the prefix and the suffix that most names share, if that makes several of them readable."""

    def count_clarified(stripped: list[str]) -> int:
        pairs = [(profile.read(old), profile.read(new)) for old, new in zip(names, stripped, strict=True) if old != new]
        return sum(new.is_plain and not old.is_plain for old, new in pairs) - sum(
            old.is_plain and old.side != new.side for old, new in pairs
        )

    prefixes, suffixes = (_find_shared_affixes(names, is_prefix) for is_prefix in (True, False))
    candidates = [
        [
            name.removeprefix(prefix).removesuffix(suffix).strip(" _-.") or name if prefix or suffix else name
            for name in names
        ]
        for prefix in prefixes
        for suffix in suffixes
    ]
    best = max(candidates, key=count_clarified)
    if count_clarified(best) < MIN_CLARIFIED_NAMES:
        return names
    return [old if old.strip(" _-.") == new else new for old, new in zip(names, best, strict=True)]


def _find_shared_affixes(names: list[str], is_prefix: bool) -> list[str]:
    """Return "" and the longest affix of most names that contains no meaningful word."""
    counts = Counter(
        name[: match.start()] if is_prefix else name[match.start() :]
        for name in names
        for match in _BOUNDARY.finditer(name[:200])
        if 0 < match.start() < len(name)
    )
    shared = [affix for affix, count in counts.items() if count > len(names) / 2 and _is_neutral(affix)]
    return ["", max(shared, key=len)] if shared else [""]


def _is_neutral(affix: str) -> bool:
    tokens = tokenize_name(affix)
    return bool(tokens) and not any(
        token.key in ("l", "r", "z", "zz", "+", "~")
        or (len(token.key) > 1 and token.is_exact and token.concepts & (_MEANINGFUL_CONCEPTS | SIDE_CONCEPTS))
        for token in tokens
        if not token.concepts & {"filler", "placeholder"}
    )


def _find_serial_names(
    structures: Sequence[Structure], parsed: Mapping[str, ParsedName], organs: Mapping[str, str | None]
) -> list[str]:
    """Return the ids of the structures whose names only number them.

    One word with changing numbers on several different organs describes none of them. Neither do unknown names that
    all have one length, nor a number that is the structure's id.
    """
    is_uniform = len({len(s.name) for s in structures}) == 1 and not any(parsed[s.id].organ for s in structures)
    series = defaultdict(list)
    for structure in structures:
        name = parsed[structure.id]
        if name.kind in ("unknown", "other") or (name.kind == "anatomy" and not name.is_from_profile):
            series["" if is_uniform else re.sub(r"\d+", "", structure.name)].append(structure)
    return [
        structure.id
        for members in series.values()
        for structure in members
        if len({organs[member.id] for member in members} - {None}) >= MIN_ORGANS_PER_SERIES
        or (structure.name.isdecimal() and structure.name == structure.id and not is_uniform)
    ]

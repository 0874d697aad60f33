"""The grammar of TG-263 names other than targets: validating a name, and formatting one from its parts."""

import re
from functools import lru_cache

from .nomenclature import BOTH, FMA_IDS, PAIRED_ROOTS, ROOTS, join_side, split_side
from .targets import MAX_LENGTH, TARGET_TYPES, parse_target_name

MIN_TRUNCATED_ROOT_LENGTH = 4

_TARGET_PREFIX = f"(?i:{'|'.join(TARGET_TYPES)})"
_ANATOMY_PATTERN = re.compile(r"(?P<stem>\w+?)(?P<marks>~|_PRV\d{0,2})?(?P<side>_[LR])?", re.ASCII)
# The worksheet's names with a variable number, other than PRVs.
_TEMPLATE_PATTERN = re.compile(r"Bolus_\d\dmm|Colon_PTV\d\d|E-PTV(_Ev\d\d)?_\d{4}", re.ASCII)

# A pattern that finds a violation in the part before any custom text, and the rule.
_RULES = (
    (r"^(?![A-Z])", "A name starts with a capital letter, or with z or _ for a helper."),
    (r"__|_$", "Parts are joined by single underscores."),
    (r"(?i)(^|_)(lt|rt|left|right)(_|$)|(?-i:_[lr]$)|^[LR]_", "The side comes last, as _L or _R."),
    (r"(?<!^VB)_[LR]_PRV", "_PRV comes before the side, as in OpticNrv_PRV03_L."),
    (r"(?<!_)PRV|PRV(?!\d{0,2}(_[LR])?($|[+-]))", "A PRV is written _PRV, with up to two digits of margin in mm."),
    (r"(?<!^VB)_[LR]~", "~ comes before the side, as in Lung~_L."),
    (rf"^{_TARGET_PREFIX}\w*_[2-9]\d$", "A dose is given in cGy, as in PTV_7000."),
)


def validate(name: str) -> list[str]:
    """Return a sentence for each rule of TG-263's grammar that `name` breaks.

    Args:
        name: Any text. Whether its root is in the worksheet is checked by `find_broken_rule`.

    >>> validate("Parotid_L"), validate("Parotid_Left")
    ([], ['The side comes last, as _L or _R.'])
    """
    if not name:
        return ["A name cannot be empty."]
    problems = []
    if len(name) > MAX_LENGTH:
        problems.append(f"A name has at most {MAX_LENGTH} characters.")
    if not re.fullmatch(r"[A-Za-z0-9_^~+\-=!./]+", name):
        problems.append("A name has no spaces: only A to Z, digits and _ ^ ~ + - = ! . /")
    if name[0] not in "z_":
        problems += [problem for pattern, problem in _RULES if re.search(pattern, name.partition("^")[0])]
    if re.match(_TARGET_PREFIX, name) and not parse_target_name(name):
        problems.append("A target is written like PTV_7000, GTVn1 or CTV_High, with any other text after a ^.")
    return problems


@lru_cache(4096)
def is_standard_name(name: str) -> bool:
    """Whether `name` follows the grammar and is a helper, a target, or composed of the worksheet's names."""
    if validate(name):
        return False
    if name[0] in "z_" or parse_target_name(name):
        return True
    stem, caret, custom_text = name.partition("^")
    if caret and not custom_text:
        return False
    if _TEMPLATE_PATTERN.fullmatch(stem):
        return True
    first, *operands = re.split(r"[+-]", stem)
    return stem in FMA_IDS or (
        bool(find_roots(first, len(name) - len(first)))
        and all(parse_target_name(operand) or find_roots(operand) for operand in operands)
    )


def find_roots(name: str, suffix_length: int = 0) -> list[str]:
    """Return the roots of which `name` is the plain, partial or PRV name; several if truncation made it ambiguous.

    Args:
        name: A name without custom text or operators.
        suffix_length: The number of characters that follow `name`, which may have forced a truncation.
    """
    if not (match := _ANATOMY_PATTERN.fullmatch(name)):
        return []
    stem, side = match["stem"], match["side"] or ""
    root, root_side = split_side(stem + side)
    if root in ROOTS and (stem + side in FMA_IDS or root_side == BOTH or (root in PAIRED_ROOTS and match["marks"])):
        return [root]
    if len(stem) < MIN_TRUNCATED_ROOT_LENGTH:
        return []
    room = MAX_LENGTH - suffix_length - len(name) + len(stem)
    return [
        split_side(candidate)[0]
        for candidate in sorted(PAIRED_ROOTS if side else ROOTS | FMA_IDS.keys())
        if len(candidate) > room - (match["marks"] or "").startswith("_PRV0") and _trim_root(candidate, room) == stem
    ]


def format_prv_name(root: str, side: str, margin_mm: int | None) -> str:
    """Return the most complete name of a planning risk volume that fits `MAX_LENGTH`.

    >>> format_prv_name("OpticNrv", "L", 3), format_prv_name("OpticChiasm", "", 3)
    ('OpticNrv_PRV03_L', 'OpticChiasm_PRV3')
    """
    stem, side_suffix = _split_side_suffix(join_side(root, side))
    margins = [f"{margin_mm:02}", str(margin_mm)] if margin_mm else [""]
    names = (f"{text}_PRV{margin}{side_suffix}" for text in (stem, _strip_category(stem)) for margin in margins)
    return next((name for name in names if len(name) <= MAX_LENGTH), _truncate_root(stem, f"_PRV{side_suffix}"))


def format_partial_name(root: str, side: str) -> str:
    """Return the name of an organ that is contoured only in part, such as `Lung~_L`."""
    stem, side_suffix = _split_side_suffix(join_side(root, side))
    return _truncate_root(stem, f"~{side_suffix}")


def add_custom_text(name: str, text: str) -> str:
    """Return `name^text`, replacing any custom text in `name`, with the root truncated to fit `MAX_LENGTH`."""
    stem, side_suffix = _split_side_suffix(name.partition("^")[0])
    root, marks = re.split(r"(?=_PRV|~|$)", stem, maxsplit=1)
    return _truncate_root(root, f"{marks}{side_suffix}^{text}")


def _split_side_suffix(name: str) -> tuple[str, str]:
    return (name[:-2], name[-2:]) if name.endswith(("_L", "_R")) and name != "VB_L" else (name, "")


def _strip_category(root: str) -> str:
    return re.sub(r"^(Glnd|Bone|Musc|Joint)_", "", root)


def _truncate_root(root: str, suffix: str) -> str:
    room = MAX_LENGTH - len(suffix)
    return (root if len(root) <= room else _trim_root(root, room)) + suffix


def _trim_root(root: str, length: int) -> str:
    """Drop the category and the end of `root`, or its underscores if the rest would read as another name."""
    shortened = _strip_category(root)[:length].rstrip("_")
    is_misleading = shortened in ROOTS or shortened.endswith(("_L", "_R"))
    return root.replace("_", "")[:length] if is_misleading else shortened

"""The parser of clinic names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from .grammar import find_roots, is_standard_name, validate
from .nomenclature import BOTH, ROOTS, split_side
from .parsed_name import ParsedName
from .phrases import AnatomyMatch, match_anatomy
from .target_reading import read_target
from .targets import MAX_LENGTH, parse_target_name
from .tokens import Token, tokenize_name
from .vocabulary import NAMES_BY_KEY, strip_accents

MAX_NAME_LENGTH = 200
MAX_TOKEN_COUNT = 16
MAX_MARGIN_MM = 30

# A distance beside one of these is a planning margin. Beside other anatomy it may be the thickness of a wall.
_SERIAL_ORGANS = ("Spinal", "Brainstem", "Optic", "Lens", "Cochlea", "BrachialPlex", "CaudaEquina", "Hippocampus")
_OUTLINES = ("Body", "External", "Skin")
# TotalSegmentator means the hip bone by these, whereas a clinic often means the femoral head by "hip".
_TOOL_LABELS = {"hip_left": "Bone_Pelvic_L", "hip_right": "Bone_Pelvic_R"}
_HASH = re.compile(r"(?i)[0-9a-f]{8,}")
# Alternating letters and digits other than a TNM stage, a long number, or "s07".
_GENERATED_ID = re.compile(r"(?i:(?=.{6})(?![cp]?t\d.?n\d)[a-z]?(\d+[a-z]+){2,}\d*)|\d{5,}|[sx]0\d+")


@lru_cache(4096)
def read_name(name: str) -> ParsedName:
    """Parse a structure's name, in any of the spellings that clinics use.

    Args:
        name: Any text.

    >>> read_name("03 Parotis li.").organ, read_name("cord+5mm").kind, read_name("ROI_7").kind
    ('Parotid_L', 'prv', 'placeholder')
    """
    name = unicodedata.normalize("NFC", name).strip()
    if len(name) > MAX_NAME_LENGTH:
        return ParsedName("other")
    if parsed := _read_standard_name(name):
        return parsed
    stem, caret, custom_text = name.partition("^")
    if caret and (parsed := read_name(stem)).kind != "placeholder":
        if not parsed.form:
            return replace(parsed, custom_text=custom_text)
        form = f"{parsed.form}^{custom_text}"
        return replace(parsed, form=None if validate(form) else form)
    tokens = tokenize_name(name)
    if _has_helper_prefix(name, tokens):
        return ParsedName("helper", form=format_helper_name(name), is_uncertain=not is_standard_name(name))
    if _is_placeholder(name, tokens):
        return ParsedName("placeholder")
    return _read_tokens(name, tokens) if len(tokens) <= MAX_TOKEN_COUNT else ParsedName("other")


def _read_standard_name(name: str) -> ParsedName | None:
    """Parse the names that need no vocabulary: valid targets, and the worksheet's in any letter case."""
    if (target := parse_target_name(name)) and not validate(name):
        if target.structure == "LN" and not target.classifier:
            name = replace(target, classifier="n", structure="").format_name()
        return ParsedName("target", form=name)
    name = _TOOL_LABELS.get(name, name)
    fixed_name = NAMES_BY_KEY.get(name.replace("_", "").replace(" ", "").casefold(), "")
    root, side = split_side(fixed_name)
    if fixed_name == "LN_lliac_Int_R":
        root = "LN_Iliac_Int"
    if root in ROOTS and not name.startswith("_") and (len(fixed_name) > 4 or name.casefold() == fixed_name.casefold()):
        alternatives = ("Eye",) if root == "Orbit" and name != fixed_name else ()
        return ParsedName("anatomy", root, side, alternatives)
    if name[:1] in "z_" or not is_standard_name(name):
        return None
    if match := re.fullmatch(r"(\w+?)(?:(~)|(_PRV)(\d*))?(_[LR])?(?:\^(.+))?", name):
        stem, tilde, prv, margin, side_suffix, custom_text = match.groups("")
        roots = find_roots(name.partition("^")[0], len(custom_text) + bool(custom_text))
        if len(roots) != 1:
            return ParsedName("helper", form=name)
        side = split_side(stem + side_suffix)[1]
        parsed = ParsedName("prv" if prv else "anatomy", roots[0], side, is_partial=bool(tilde))
        return replace(parsed, margin_mm=int(margin or 0) or None, custom_text=custom_text)
    return ParsedName("helper", form=name) if name.startswith("E-") or "+" in name else None


def _is_placeholder(name: str, tokens: Sequence[Token]) -> bool:
    """Whether `name` is empty, a generated id, or a word such as "ROI" with a number or a letter."""
    chunks = re.findall(r"[^\W_]+", name)
    has_placeholder_word = any("placeholder" in token.concepts and token.is_exact for token in tokens)
    words = [token for token in tokens if token.key.isalpha() and "placeholder" not in token.concepts]
    is_lettered = len(words) == 1 and len(words[0].key) == 1 and words[0].key not in ("l", "r", "d", "g")
    if not tokens or (has_placeholder_word and (not words or is_lettered)):
        return not _has_concept(tokens, "%", "+")
    id_text = "".join(chunk for chunk in chunks if not all("placeholder" in t.concepts for t in tokenize_name(chunk)))
    has_known_word = any(word.concepts and (len(word.key) > 2 or "unit" in word.concepts) for word in words)
    return bool(_HASH.fullmatch(id_text) or (_GENERATED_ID.fullmatch(id_text) and not has_known_word))


def _has_helper_prefix(name: str, tokens: Sequence[Token]) -> bool:
    """Whether a z or an underscore precedes a name, as in "zCord" and "zcord", but not "Zunge" or "z1"."""
    rest = name.lstrip("zZ_")
    if rest == name or not any(character.isalpha() for character in rest):
        return False
    if re.match(r"_|[zZ]+[\W_]|z+[A-Z]", name):
        return True
    return not tokens[0].concepts and (name[0] == "z" or read_name(rest).kind != "unknown")


def format_helper_name(name: str) -> str | None:
    """Return `name` as a helper's name: a leading z, only valid characters, and at most `MAX_LENGTH` of them.

    >>> format_helper_name("cord extend"), format_helper_name("Dose 95[%]")
    ('zCord_extend', 'zDose_95pct')
    """
    if name[:1] in "z_" and not validate(name):
        return name
    text = strip_accents(re.sub(r"^(?:[zZ]+(?![a-y])|[\W_])+", "", name)).replace("%", "pct")
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"[\[\]]", "", text))
    text = re.sub(r"_*([+-])_*", r"\1", re.sub(r"[^A-Za-z0-9+\-.]+", "_", text)).strip("_")
    excess = len(text) + 1 - MAX_LENGTH
    text = text[:1].upper() + text[1:].replace("_", "", max(excess, 0))
    return f"z{text}"[:MAX_LENGTH] if text else None


def _has_concept(tokens: Sequence[Token], *concepts: str) -> bool:
    return any(not token.concepts.isdisjoint(concepts) for token in tokens)


def _create_helper(name: str, root: str = "", side: str = "") -> ParsedName:
    return ParsedName("helper", root, side, form=format_helper_name(name), is_uncertain=True)


def _read_tokens(name: str, tokens: Sequence[Token]) -> ParsedName:
    target_count = sum("target_type" in token.concepts for token in tokens)
    matches = [] if target_count else _match_without_list_index(tokens)
    if matches and not matches[0].unmatched and not name.endswith("-"):
        return _read_anatomy(name, matches)
    if subtraction := _read_subtraction(name, tokens):
        return subtraction
    if target_count:
        is_helper = any("helper" in token.concepts and token.key not in ("dose", "ext") for token in tokens)
        if is_helper or _has_concept(tokens, "prv", "subtraction"):
            return _create_helper(name)
        return read_target(tokens) if target_count == 1 and not _has_concept(tokens, "+", "/") else ParsedName("target")
    if matches and not matches[0].is_ambiguous:
        return _read_anatomy(name, matches)
    if _has_concept(tokens, "equipment") and not _has_concept(tokens, "number"):
        return ParsedName("helper")
    if _has_concept(tokens, "helper", "%") or any(token.key in ("gy", "cgy") for token in tokens):
        return _create_helper(name)
    if _has_concept(tokens, "target"):
        return ParsedName("target")
    if _has_concept(tokens, "prv", "subtraction", "equipment"):
        return ParsedName("helper")
    is_known = any(token.concepts and len(token.key) > 2 and not token.is_number for token in tokens)
    return ParsedName("other" if is_known else "unknown")


def _match_without_list_index(tokens: Sequence[Token]) -> list[AnatomyMatch]:
    """Match "03 cord" and "ROI 3 cord" as "cord", but "4th rib" and "5 mm cord" as they are."""
    matches = match_anatomy(tokens)
    index = int(len(tokens) > 2 and "placeholder" in tokens[0].concepts)
    has_index = len(tokens) > index + 1 and tokens[index].key.isdecimal() and len(tokens[index].key) <= 3
    is_list_index = has_index and not _has_concept([tokens[index + 1]], "unit", "%", "ordinal")
    if is_list_index and matches and matches[0].unmatched:
        return match_anatomy(tokens[index + 1 :]) or matches
    return matches


def _read_subtraction(name: str, tokens: Sequence[Token]) -> ParsedName | None:
    """Parse "Lungs-GTV" and "parotid L minus PTV70"; any other difference of two structures is a helper."""
    for index, operator in enumerate(tokens):
        if operator.key != "-" and "subtraction" not in operator.concepts:
            continue
        left, right = tokens[:index], tokens[index + 1 :]
        if not left or not right:
            continue
        minuend, subtrahend = _read_operand(left), _read_operand(right)
        if not minuend or not subtrahend:
            continue
        if minuend.kind == "target":
            is_site = operator.key == "-" and subtrahend.kind != "target" and not read_target(tokens).is_uncertain
            return None if is_site or (operator.key == "-" and subtrahend.root == "LN") else _create_helper(name)
        if minuend.root.startswith(("LN", "Boost", "Eval", "TumorBed")):  # "Boost-PTV" is a target
            return None
        # A lung without a side, less a target, is the total lung of dose constraints.
        side = minuend.side or (BOTH if minuend.root == "Lung" else "")
        parsed = ParsedName("subtraction", minuend.root, side, subtrahend=subtrahend.format_name() or "")
        is_expressible = (parsed.subtrahend and replace(parsed, side=side or "L").format_name()) or parsed.format_name()
        return parsed if is_expressible else _create_helper(name, minuend.root, minuend.side)
    return None


def _read_operand(tokens: Sequence[Token]) -> ParsedName | None:
    target_count = sum("target_type" in token.concepts for token in tokens)
    if target_count:
        singular = [token._replace(is_plural=False) for token in tokens if "both" not in token.concepts]
        return read_target(singular) if target_count == 1 else None
    match = next(iter(match_anatomy(tokens)), None)
    is_plain = match and not match.unmatched and not match.is_ambiguous
    return ParsedName("anatomy", match.root, match.side) if match and is_plain else None


def _read_anatomy(name: str, matches: Sequence[AnatomyMatch]) -> ParsedName:
    best, *others = matches
    rest = best.unmatched
    if not rest and not name.endswith("-"):
        rivals = [
            match for match in others if not match.unmatched and (match.is_ambiguous or match.score == best.score)
        ]
        is_tied = any(match.score == best.score for match in rivals)
        alternatives = tuple(match.root for match in rivals)
        return ParsedName("anatomy", best.root, best.side, alternatives, is_uncertain=best.is_ambiguous or is_tied)

    margin_mm = _read_margin_mm(rest)
    has_distance = margin_mm is not None and _has_concept(rest, "unit")
    if best.root == "Bolus" and has_distance and len(rest) == 2:
        return ParsedName("helper", form=f"Bolus_{margin_mm:02}mm")
    is_expanded = _has_concept(rest, "prv", "expansion") or (_has_concept(rest, "+") and margin_mm is not None)
    if name.endswith("-") or _has_concept(rest, "helper", "subtraction", "%") or any(t.key == "gy" for t in rest):
        return _create_helper(name, best.root, best.side)
    if _has_concept(rest, "equipment"):
        return ParsedName("helper")
    if _has_concept(rest, "target") or (_has_concept(rest, "node", "boost") and not best.root.startswith("LN")):
        return ParsedName("target")
    is_contracted = has_distance and not is_expanded and re.search(r"-\s*\d", name)
    if is_contracted or ((is_expanded or has_distance) and best.root in _OUTLINES):
        return _create_helper(name, best.root, best.side)

    is_prv = is_expanded or (has_distance and best.root.startswith(_SERIAL_ORGANS))
    if is_prv:
        extra = [t for t in rest if not _has_concept([t], "prv", "expansion", "+", "unit") and not t.is_number]
        extra += [token for token in rest if token.is_number and margin_mm is None]
    else:
        extra = [token for token in rest if not _has_concept([token], "partial", "~")]
    parsed = ParsedName("prv" if is_prv else "anatomy", best.root, best.side, extra_words=tuple(t.text for t in extra))
    if is_prv or len(rest) == 1 + has_distance:
        parsed = replace(parsed, margin_mm=margin_mm)
    if all(token.is_number or "annotation" in token.concepts for token in extra):
        parsed = replace(parsed, extra_kind="annotation" if extra else "")
    else:
        parsed = replace(parsed, extra_kind="obsolete" if _has_concept(extra, "obsolete") else "unknown")
    return replace(parsed, is_partial=not is_prv and len(extra) < len(rest))


def _read_margin_mm(tokens: Sequence[Token]) -> int | None:
    """Return the only number among `tokens`, in millimeters. A value below 1 without a unit is in centimeters."""
    values = [token.value for token in tokens if token.is_number]
    if len(values) != 1:
        return None
    keys = {token.key for token in tokens}
    margin_mm = values[0] * (10 if "cm" in keys or (values[0] < 1 and "mm" not in keys) else 1)
    return round(margin_mm) if 1 <= margin_mm <= MAX_MARGIN_MM else None

"""Reducing a name to the parts that are recognized, so that it can be shown without identifying the patient."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache, lru_cache

from .grammar import is_standard_name
from .nomenclature import FMA_IDS, ROOTS
from .phrases import match_anatomy
from .profile import Profile
from .reading import MAX_MARGIN_MM, MAX_NAME_LENGTH, MAX_TOKEN_COUNT, read_name
from .target_reading import parse_dose_cgy
from .targets import parse_target_name
from .tokens import SIDE_CONCEPTS, Token, tokenize_name
from .vocabulary import ANATOMY_CONCEPTS, fold_text, split_root_words

REDACTED = "*"

MIN_DISTINCTIVE_LENGTH = 7
"""Shorter words for anatomy are also surnames (Wall, Leber), so they count only as part of the anatomy's name."""

_ROLE_CONCEPTS = frozenset(
    {"target_type", "target", "prv", "expansion", "subtraction", "partial", "helper", "equipment", "obsolete"}
    | {"node", "evaluation", "imaging", "placeholder", "high", "intermediate", "low", "left", "right", "both"}
)
# Words of the vocabulary that are common personal names.
_PERSONAL_NAMES = frozenset(
    {"alt", "bar", "boca", "costa", "der", "dex", "diana", "hart", "herz", "iva", "len", "lever", "lin", "lon", "long"}
    | {"marge", "mark", "mass", "mesa", "min", "neu", "oud", "ren", "rene", "riva", "ron", "sin", "sol", "tong"}
)
_TARGET_ABBREVIATIONS = frozenset({"n", "p", "sb", "ln", "hr", "ir", "lr", "ct", "mr", "pt"})
# Three or more groups of digits, as in a date; or a day or a month beside a four-digit year.
_DIGIT_GROUPS = re.compile(r"\d+(?:[\W_]+\d+){2,}|\d\d?[\W_](?:19|20)\d\d(?!\d)|(?<!\d)(?:19|20)\d\d[\W_]\d+")
_NUMBER_SIGN = re.compile(r"(?i)(?<![a-z])(id|uid|no|nr|num|number)[\W_]*$")


def redact_name(name: str, profile: Profile | None = None, identifiers: Collection[str] = ()) -> str:
    """Return `name` with `REDACTED` for everything but anatomy, sides, doses, margins, and target and helper words.

    A word that is recognized only as an abbreviation or a typing error is redacted, since it may be a surname.

    Args:
        name: A structure's name, old or proposed.
        profile: A clinic's profile, whose output names are kept.
        identifiers: Words that are redacted even if they are recognized, such as the parts of the patient's name.

    >>> redact_name("Lt Parotid Smith 1961-03-12"), redact_name("PTV70^JS")
    ('Lt Parotid *', 'PTV70^*')
    """
    if name in FMA_IDS or (profile and name in profile.outputs.values()):
        return name
    name = unicodedata.normalize("NFC", name)
    if len(name) > MAX_NAME_LENGTH:
        return REDACTED
    folded_name = fold_text(name)
    return _redact_name(name, frozenset(word for word in map(fold_text, identifiers) if word in folded_name))


@lru_cache(4096)
def _redact_name(name: str, identifiers: frozenset[str]) -> str:
    stem, caret, custom_text = name.partition("^")
    if _is_standard_without_free_text(stem) and identifiers.isdisjoint(re.findall(r"\d+", stem)):
        is_index = not caret or re.fullmatch(r"\d", custom_text)
        return name if is_index else f"{stem}^{_redact_text(custom_text, identifiers, is_custom_text=True)}"
    return _redact_text(name, identifiers)


def _is_standard_without_free_text(name: str) -> bool:
    if name[:1] in "z_" or not is_standard_name(name):
        return False
    numbers = [token for token in tokenize_name(name) if token.is_number and token.value >= 100]
    return all(map(parse_dose_cgy, numbers)) and (bool(parse_target_name(name)) or len(numbers) <= 1)


def _redact_text(text: str, identifiers: frozenset[str], is_custom_text: bool = False) -> str:
    helper_prefix = re.match(r"z+(?=[A-Z_])|", text)
    start = helper_prefix.end() if helper_prefix else 0
    prefix, text = text[:start], text[start:]
    tokens = tokenize_name(text)
    if len(tokens) > 2 * MAX_TOKEN_COUNT:
        return REDACTED
    kept = {token for token in _select_words(text, tokens, is_custom_text) if fold_text(token.text) not in identifiers}
    kept |= {token for token in _select_numbers(text, tokens, kept, is_custom_text) if token.key not in identifiers}
    # The parts of a compound share one range, which is kept only if they all are.
    hidden = {index for token in tokens if token not in kept for index in range(token.start, token.end)}
    shown = {index for token in kept for index in range(token.start, token.end)} - hidden
    characters = (c if index in shown or c in " _-+~^%[]()./," else REDACTED for index, c in enumerate(text))
    return prefix + re.sub(r"\*(?:[ _\-./,]*\*)+", REDACTED, "".join(characters))


@cache
def _get_standard_words() -> frozenset[str]:
    return ANATOMY_CONCEPTS.union(*map(split_root_words, ROOTS))


def _select_words(text: str, tokens: Sequence[Token], is_custom_text: bool) -> set[Token]:
    exact = [token for token in tokens if token.is_exact and token.concepts and token.key not in _PERSONAL_NAMES]
    kept = {
        token
        for token in exact
        if (token.concepts & _ROLE_CONCEPTS and len(token.key) > 2 and not token.is_plural and not token.is_number)
        or (token.key in _get_standard_words() and len(token.key) >= MIN_DISTINCTIVE_LENGTH)
    }
    anatomy, side_tokens = _select_anatomy(text, exact, is_custom_text)
    kept |= anatomy
    for index, token in enumerate(tokens):
        neighbors = [*tokens[max(index - 1, 0) : index], *tokens[index + 1 : index + 2]]
        # A letter beside another letter is an initial.
        is_initial = any(other.key.isalpha() and len(other.key) == 1 and other not in kept for other in neighbors)
        is_classifier = index and "target_type" in tokens[index - 1].concepts and token.key in _TARGET_ABBREVIATIONS
        if (is_classifier or token in side_tokens) and not is_initial and kept.intersection(neighbors):
            kept.add(token)
    return kept


def _select_anatomy(text: str, tokens: Sequence[Token], is_custom_text: bool) -> tuple[set[Token], set[Token]]:
    """Return the tokens that certainly state anatomy, and those that may state its side."""
    parsed = read_name(text)
    is_plain = parsed.root and not (parsed.extra_words or parsed.is_uncertain or is_custom_text)
    anatomy, side_tokens, remaining = set(), set(), list(tokens[:MAX_TOKEN_COUNT])
    for _ in range(2 if parsed.kind == "subtraction" else 1):
        for match in match_anatomy(remaining)[:1]:
            remaining = [token for token in remaining if token not in match.matched]
            side_tokens |= {token for token in match.matched if token.concepts & SIDE_CONCEPTS}
            anatomy |= {
                token
                for token in match.matched
                if is_plain
                or (not match.is_ambiguous and len(token.key) >= MIN_DISTINCTIVE_LENGTH)
                or (not match.is_ambiguous and len(token.key) > 2 and token.key in _get_standard_words())
            }
    return anatomy, side_tokens if anatomy else set()


def _select_numbers(text: str, tokens: Sequence[Token], kept: set[Token], is_custom_text: bool) -> set[Token]:
    """Return the doses, margins and indexes, with their units."""
    group_indexes = {index for match in _DIGIT_GROUPS.finditer(text) for index in range(*match.span())}
    has_unknown_word = any(t.key.isalpha() and t not in kept and "unit" not in t.concepts for t in tokens)
    has_dose_word = any(token.concepts & {"target_type", "target", "helper"} for token in kept)
    numbers = [token for token in tokens if token.is_number]
    parsed = read_name(text)
    is_fully_parsed = parsed.form is not None and not parsed.is_uncertain
    may_be_fragment = has_unknown_word or is_custom_text or (len(numbers) > 1 and not is_fully_parsed)
    selected = set()
    for index, token in enumerate(tokens):
        if not token.is_number or token.start in group_indexes or _NUMBER_SIGN.search(text[: token.start]):
            continue
        following = tokens[index + 1] if index + 1 < len(tokens) else None
        unit = following if following and ("unit" in following.concepts or following.key == "%") else None
        previous = next((other for other in reversed(tokens[:index]) if other.key not in "+-"), None)
        is_dose = parse_dose_cgy(token, unit.key if unit else "") is not None and bool(unit or has_dose_word)
        is_small = token.value <= (110 if unit else MAX_MARGIN_MM) and re.fullmatch(r"\d{1,3}|\d[.,]\d", token.key)
        # Beside an unknown word, a number may be part of a date ("3 Mar 61") or of a record number ("AB-12").
        is_attached = previous in kept and (len(numbers) == 1 or (previous and previous.end == token.start))
        if (is_dose or is_small) and (unit or is_attached or not may_be_fragment):
            selected.update([token, unit] if unit else [token])
    return selected

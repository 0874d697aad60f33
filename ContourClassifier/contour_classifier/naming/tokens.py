"""Splitting a name into the vocabulary's words, however they are concatenated, abbreviated or mistyped."""

import re
from bisect import bisect_left
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from .targets import MAX_LENGTH, TARGET_TYPES
from .vocabulary import CAMEL_CASE_BOUNDARY, CONCEPTS_BY_SPELLING, fold_text

MIN_ABBREVIATION_LENGTH = 4
MIN_MISTYPED_LENGTH = 5
MIN_JOINED_LENGTH = 6
MAX_WORD_LENGTH = 40
MIN_SIMILARITY = 0.82

SIDE_CONCEPTS = frozenset({"left", "right"})

_TOKEN_PATTERN = re.compile(r"(?P<word>[^\W\d_]+)(?:['’][sS]\b)?|[0-9]+(?:[.,][0-9]+)?|\d|[-–−+~*?!&/<>%^]")
_SORTED_SPELLINGS = sorted(CONCEPTS_BY_SPELLING)

# What a letter means when a number follows it directly, as in T10 or L1.
_CONCEPTS_BEFORE_NUMBER = {
    "c": {"cervical"},
    "t": {"thoracic"},
    "th": {"thoracic"},
    "d": {"thoracic"},
    "l": {"lumbar", "level"},
    "s": {"sacral"},
}
# One- and two-letter words occur inside any word, so a compound may contain only one, and only one of these.
_SHORT_COMPOUND_PARTS = frozenset(
    {"l", "r", "lt", "rt", "li", "re", "dx", "sx", "n", "ln", "ax", "sm", "tm", "sv", "cw"}
)
_TARGET_TYPE = re.compile(f"({'|'.join(TARGET_TYPES)})")
# Spelling differences between languages: Rektum and rectum, farynx and pharynx, parotida and parotide.
_TRANSLITERATIONS = (("ph", "f"), ("th", "t"), ("ch", "c"), ("k", "c"), ("y", "i"))
_ENDING_OR_DOUBLE_LETTER = re.compile(r"(?:[aeiou]?s|um|en|[aeio])$|(.)(?=\1)")


class Token(NamedTuple):
    """A word, a number or a sign."""

    text: str
    key: str
    """The vocabulary's spelling if there is one, or else the folded text."""
    concepts: frozenset[str]
    """Empty for an unknown word."""
    start: int
    end: int
    """`start` and `end` index the name. The parts of a compound share the range of the whole."""
    is_exact: bool = True
    """False if the word was recognized as an abbreviation or a typing error."""
    is_plural: bool = False

    @property
    def is_number(self) -> bool:
        return "number" in self.concepts and self.key[0].isdecimal()

    @property
    def value(self) -> float:
        return float(self.key.replace(",", "."))


def tokenize_name(name: str) -> list[Token]:
    """Return the words, numbers and signs of `name`.

    >>> [token.key for token in tokenize_name("LTPAROTID+3mm")]
    ['lt', 'parotid', '+', '3', 'mm']
    """
    tokens = []
    for match in _TOKEN_PATTERN.finditer(name):
        text = match[0]
        if word := match["word"]:
            tokens += _tokenize_word(word, match.start())
        elif text[0] in "0123456789":
            tokens.append(Token(text, text, frozenset({"number", text.lstrip("0")}), *match.span()))
        else:
            sign = "-" if text in "–−" else text
            tokens.append(Token(text, sign, frozenset({sign}), *match.span()))
    tokens = _join_split_words(tokens, name)
    if len(name) == MAX_LENGTH and tokens:
        tokens[-1] = _expand_truncated_word(tokens[-1])
    return [_add_context(tokens, index) for index in range(len(tokens))]


def _create_token(text: str, key: str, start: int, is_exact: bool = True, is_plural: bool = False) -> Token:
    return Token(text, key, CONCEPTS_BY_SPELLING.get(key, frozenset()), start, start + len(text), is_exact, is_plural)


def _tokenize_word(word: str, start: int) -> list[Token]:
    key = fold_text(word)
    if len(key) > MAX_WORD_LENGTH or not key:
        return [_create_token(word, word, start)]
    # An uppercase target type is a word by itself, as in "PTVb".
    parts = [part for chunk in _TARGET_TYPE.split(word) for part in CAMEL_CASE_BOUNDARY.split(chunk) if part]
    has_side_suffix = len(parts) > 1 and parts[-1] in ("L", "R") and fold_text(word[:-1]) in CONCEPTS_BY_SPELLING
    has_target_type = len(parts) > 1 and not set(parts).isdisjoint(TARGET_TYPES)
    if not has_side_suffix and (token := _lookup_word(word, key, start)):  # CochleaR is not "cochlear"
        return [token]
    part_tokens: list[Token] = []
    if len(parts) > 1:
        for part in parts:
            part_tokens += _tokenize_word(part, part_tokens[-1].end if part_tokens else start)
        if has_target_type or (all(t.concepts and t.is_exact for t in part_tokens) and max(map(len, parts)) > 1):
            return part_tokens
    pieces = _split_at_target_type(key) or _split_compound(key) or _split_plural_compound(key)
    if pieces and not (pieces[-1] == "l" and f"{key[:-1]}al" in CONCEPTS_BY_SPELLING):  # SPINL is "spinal"
        is_plural = key.endswith("s") and not pieces[-1].endswith("s")
        # A short word with one more letter is as likely a typing error or a surname: "Bowell", "Eyer".
        is_exact = min(map(len, pieces)) > 1 or len(key) > MIN_JOINED_LENGTH or "tv" in key
        return [_create_token(word, piece, start, is_exact, is_plural)._replace(text=piece) for piece in pieces]
    if any(token.concepts and len(token.key) > 2 for token in part_tokens):
        return part_tokens
    if corrected := _resolve_spelling(key):
        return [_create_token(word, corrected, start, is_exact=False)]
    return _split_inexact_word_with_side(word, key, start) or [_create_token(word, key, start)]


def _lookup_word(word: str, key: str, start: int) -> Token | None:
    if key in CONCEPTS_BY_SPELLING:
        return _create_token(word, key, start)
    if len(key) > 2 and key.endswith("s") and key[:-1] in CONCEPTS_BY_SPELLING and (len(key) > 3 or word[:2].isupper()):
        return _create_token(word, key[:-1], start, is_plural=True)
    return None


def _split_inexact_word_with_side(word: str, key: str, start: int) -> list[Token]:
    """Split a word such as LTSUBMANDI, in which a side precedes an abbreviation."""
    if key[:2] in ("lt", "rt") and (corrected := _resolve_spelling(key[2:])):
        return [_create_token(word[:2], key[:2], start), _create_token(word[2:], corrected, start + 2, is_exact=False)]
    return []


def _split_plural_compound(key: str) -> tuple[str, ...]:
    pieces = _split_compound(key.removesuffix("s"))
    return pieces if pieces and len(pieces[-1]) > 2 else ()


def _split_at_target_type(key: str) -> tuple[str, ...]:
    """Split "hrctv" and "gtvnd": a target type is distinctive enough to stand beside any known word."""
    pieces = tuple(piece.lower() for piece in _TARGET_TYPE.split(key.upper()) if piece)
    return pieces if len(pieces) > 1 and all(piece in CONCEPTS_BY_SPELLING for piece in pieces) else ()


@lru_cache(4096)
def _split_compound(key: str, allow_short_part: bool = True) -> tuple[str, ...]:
    """Return the fewest known words that spell `key`, with the linking letters of German and Dutch compounds."""
    if key in CONCEPTS_BY_SPELLING:
        is_allowed = len(key) > 2 or not key.isascii() or (allow_short_part and key in _SHORT_COMPOUND_PARTS)
        return (key,) if is_allowed else ()
    splits = []
    for length in range(len(key) - 1, 0, -1):
        first, rest = key[:length], key[length:]
        if first not in CONCEPTS_BY_SPELLING or not _split_compound(first, allow_short_part):
            continue
        if length > 4 and rest == "n":  # a German plural
            return (first,)
        remainders = [rest, rest[1:]] if length > 3 and rest[0] in "nse" and len(rest) > 4 else [rest]
        for remainder in remainders:
            if pieces := _split_compound(remainder, allow_short_part and (length > 2 or not first.isascii())):
                splits.append((first, *pieces))
    return min(splits, key=len, default=())


def _join_split_words(tokens: list[Token], name: str) -> list[Token]:
    """Join "sub mandibular" and "para-aortic"."""
    joined: list[Token] = []
    for token in tokens:
        count = 2 if len(joined) > 1 and joined[-1].key == "-" else 1
        first = joined[-count] if joined else token
        key = fold_text(first.text + token.text)
        is_word = first.start < token.start and len(key) >= MIN_JOINED_LENGTH and key in CONCEPTS_BY_SPELLING
        if is_word and min(len(first.text), len(token.text)) > 2:
            joined[-count:] = [_create_token(name[first.start : token.end], key, first.start)]
        else:
            joined.append(token)
    return joined


def _add_context(tokens: list[Token], index: int) -> Token:
    token = tokens[index]
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    if following and following.is_number and following.start == token.end:
        return token._replace(concepts=token.concepts | _CONCEPTS_BEFORE_NUMBER.get(token.key, set()))
    is_last_word = all(later.concepts & SIDE_CONCEPTS or not later.key.isalpha() for later in tokens[index + 1 :])
    if token.key == "opt" and is_last_word and not (index == 1 and "nerve" in tokens[0].concepts):
        return token._replace(concepts=token.concepts - {"optic"})  # "Chiasm_opt" is an optimization structure
    return token


def _expand_truncated_word(token: Token) -> Token:
    """Complete the last word of a name that a planning system cut at `MAX_LENGTH`."""
    if token.concepts or len(token.key) < 2:
        return token
    completion = next((word for word in ("left", "right", "gland") if word.startswith(token.key)), None)
    return _create_token(token.text, completion, token.start, is_exact=False) if completion else token


def _find_completions(prefix: str) -> list[str]:
    """Return the spellings that start with `prefix`, shortest first."""
    candidates = _SORTED_SPELLINGS[bisect_left(_SORTED_SPELLINGS, prefix) :]
    return sorted(takewhile(lambda spelling: spelling.startswith(prefix), candidates), key=len)


def _compute_stem(key: str) -> str:
    for letters, replacement in _TRANSLITERATIONS:
        key = key.replace(letters, replacement)
    return _ENDING_OR_DOUBLE_LETTER.sub("", key)


@cache
def _build_stem_index(initial: str) -> dict[str, list[str]]:
    """Stem → spellings, for the stems that start with `initial`."""
    spellings_by_stem: dict[str, list[str]] = {}
    for letter in {"c": "ck", "f": "fp"}.get(initial, initial):
        for spelling in _find_completions(letter):
            spellings_by_stem.setdefault(_compute_stem(spelling), []).append(spelling)
    return spellings_by_stem


@lru_cache(4096)
def _resolve_spelling(key: str) -> str | None:
    """Return the spelling that `key` abbreviates, inflects, contracts ("mndbl") or mistypes, if there is only one."""
    if len(key) < MIN_ABBREVIATION_LENGTH:
        return None
    if completions := _find_completions(key):
        return _select_unambiguous(completions) or (completions[0] if len(key) >= MIN_MISTYPED_LENGTH else None)
    stem = _compute_stem(key)
    if len(stem) >= MIN_MISTYPED_LENGTH and (inflections := _build_stem_index(stem[0]).get(stem)):
        return _select_unambiguous(inflections)
    candidates = _find_completions(key[0])
    if contractions := [spelling for spelling in candidates if _is_contraction(key, spelling)]:
        return _select_unambiguous(contractions)
    if len(key) < MIN_MISTYPED_LENGTH:
        return None
    # A letter added to a known word is a qualifier, as in "BrainstemC".
    similar = [word for word in candidates if abs(len(word) - len(key)) <= 1 and word != key[:-1] and len(word) > 4]
    return _select_unambiguous(get_close_matches(key, similar, 1, MIN_SIMILARITY))


def _select_unambiguous(spellings: list[str]) -> str | None:
    """Return the first of `spellings` if they are forms of one word."""
    is_one_word = all(
        CONCEPTS_BY_SPELLING[first] & CONCEPTS_BY_SPELLING[second] or first[:6] == second[:6]
        for first, second in pairwise(spellings)
    )
    return spellings[0] if spellings and is_one_word else None


def _is_contraction(key: str, spelling: str) -> bool:
    """Whether `key` is `spelling` without some of its vowels."""
    letters = iter(spelling)
    return all(letter in letters for letter in key) and re.sub("[aeiouy]", "", key) == re.sub("[aeiouy]", "", spelling)

"""The concepts of `words.toml` and the phrases of `anatomy.toml`, indexed for the parser."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .nomenclature import FMA_IDS, ROOTS, split_side

CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

_COMBINING_MARKS = re.compile("[\u0300-\u036f]")
_NO_CONCEPTS: frozenset[str] = frozenset()
_UMLAUT_E = re.compile(r"(?<=[aou])e")


class Phrase(NamedTuple):
    """A set of words that names a root."""

    root: str
    side: str
    required: tuple[frozenset[str], ...]
    """For each word, the concepts that it may have."""
    optional: frozenset[str]
    is_ambiguous: bool


def strip_accents(text: str) -> str:
    """Return `text` without diacritical marks."""
    return text if text.isascii() else _COMBINING_MARKS.sub("", unicodedata.normalize("NFKD", text))


def fold_text(text: str) -> str:
    """Return one spelling for every letter case and transliteration of `text`.

    >>> fold_text("Ösophagus") == fold_text("OESOPHAGUS")
    True
    """
    text = strip_accents(text).casefold()
    for letter, replacement in ("œo", "æa", "øo", "łl", "ıi"):
        text = text.replace(letter, replacement)
    return _UMLAUT_E.sub("", text)


def _load_toml(file_name: str) -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name(file_name).read_text("utf-8"))


def split_root_words(root: str) -> list[str]:
    """Return the folded words of a TG-263 root."""
    return fold_text(CAMEL_CASE_BOUNDARY.sub(" ", root)).replace("_", " ").split()


def _iterate_entries(entries: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each name with its phrases, numbered entries expanded."""
    for key, text in entries.items():
        name, *bounds = key.split()
        if not bounds:
            yield name, text
            continue
        for number in range(int(bounds[0]), int(bounds[1]) + 1):
            numbered_name = name.format(n=number, roman=_ROMAN_NUMERALS[number - 1])
            if numbered_name in ROOTS:
                yield numbered_name, text.format(n=number, roman=_ROMAN_NUMERALS[number - 1])


def _build_concept_index(words: dict[str, dict[str, str]], literals: list[str]) -> dict[str, frozenset[str]]:
    concepts = {literal: frozenset((literal,)) for literal in literals}
    lines = "\0".join(f"{key} {text}" for table in words.values() for key, text in table.items())
    for line in fold_text(lines).split("\0"):
        spellings = line.split()
        for spelling in spellings:
            concepts[spelling] = concepts.get(spelling, _NO_CONCEPTS) | {spellings[0], spelling}
    for number, numeral in enumerate(_ROMAN_NUMERALS, 1):
        concepts[numeral.lower()] |= {f"roman{number}"}
    return {spelling: found for spelling, found in concepts.items() if spelling.isalpha()}


def _build_phrase_index(entries: dict[str, str]) -> dict[str, list[tuple[str, str]]]:
    """Return concept → the name and the text of each phrase whose first word may have that concept."""
    names, texts = zip(*_iterate_entries(entries), strict=True)
    unlisted_roots = sorted(ROOTS - {split_side(name)[0] for name in names})
    folded_texts = fold_text("\0".join(texts)).split("\0") + [" ".join(split_root_words(r)) for r in unlisted_roots]
    index = defaultdict(list)
    for name, text in zip([*names, *unlisted_roots], folded_texts, strict=True):
        for phrase_text in filter(None, text.split(",")):
            for concept in phrase_text.split(None, 1)[0].split("|"):
                index[concept].append((name, phrase_text))
    return dict(index)


@cache
def get_phrases(concept: str) -> list[Phrase]:
    """Return the phrases whose first word may have `concept`. They are parsed on first use, for a fast start."""
    phrases = []
    for name, text in PHRASE_TEXTS_BY_CONCEPT[concept]:
        required_text, _, optional_text = text.replace("?", "").replace(")", "").partition("(")
        required = tuple(frozenset(word.split("|")) for word in required_text.split())
        category_texts = [words for prefix, words in _ANATOMY["optional"].items() if name.startswith(prefix)]
        optional = frozenset(" ".join([optional_text, *category_texts]).split())
        phrases.append(Phrase(*split_side(name), required, optional, "?" in text))
    return phrases


_WORDS, _ANATOMY = _load_toml("words.toml"), _load_toml("anatomy.toml")
_ROMAN_NUMERALS = [text.split()[0].upper() for text in _WORDS["numbers"].values()]

PHRASE_TEXTS_BY_CONCEPT = _build_phrase_index(_ANATOMY["phrases"])

_PHRASE_TEXTS = {text for phrases in PHRASE_TEXTS_BY_CONCEPT.values() for _, text in phrases}
CONCEPTS_BY_SPELLING = _build_concept_index(_WORDS, re.findall(r"\w+", " ".join(_PHRASE_TEXTS)))
"""A folded word → its concepts, which include the word itself."""

ANATOMY_CONCEPTS = frozenset(fold_text(" ".join(_WORDS["anatomy"])).split())

NAMES_BY_KEY = {name.replace("_", "").casefold(): name for name in FMA_IDS}
"""Each fixed name, by its spelling without letter case and underscores."""

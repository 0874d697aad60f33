"""A clinic's own synonyms and output names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .nomenclature import OPPOSITE_SIDE, PAIRED_ROOTS, split_side
from .parsed_name import ParsedName
from .reading import read_name
from .vocabulary import CONCEPTS_BY_SPELLING, fold_text

KEEP = "keep"
"""In place of a standard name: leave these spellings unchanged, without a review."""


@dataclass(frozen=True)
class Profile:
    """Without arguments, plain TG-263."""

    synonyms: dict[str, str] = field(default_factory=dict)
    """The `get_spelling_key` of a clinic's name → its TG-263 name, the root of a pair, or `KEEP`."""
    outputs: dict[str, str] = field(default_factory=dict)
    """TG-263 name → the name to write instead."""
    spellings: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """A key of `synonyms` → the text that it was made from."""
    notices: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """A sentence for each row or column of the file that has no effect."""

    def read(self, name: str) -> ParsedName:
        """Parse `name` as `read_name` does, with precedence for the clinic's synonyms.

        Args:
            name: Any text. The synonym of a pair may have a side word before or after it.

        >>> Profile().add_synonyms({"przyusz": "Parotid"}).read("PRZYUSZ left").organ
        'Parotid_L'
        """
        standard_name = self._find_standard_name(name) if self.synonyms else None
        if not standard_name:
            return read_name(name)
        return replace(read_name(standard_name), alternatives=(), is_uncertain=False, is_from_profile=True)

    def _find_standard_name(self, name: str) -> str | None:
        if standard_name := self.synonyms.get(get_spelling_key(name)):
            return None if standard_name == KEEP else standard_name
        stem, caret, custom_text = name.partition("^")
        if (standard_name := self.synonyms.get(get_spelling_key(stem), KEEP)) != KEEP:
            return standard_name + caret + custom_text
        words = re.split(r"[\s_.-]+", stem.strip())
        for side_word, rest in (words[0], words[1:]), (words[-1], words[:-1]):
            concepts = CONCEPTS_BY_SPELLING.get(fold_text(side_word), ())
            side = "L" if "left" in concepts else "R" if "right" in concepts else ""
            if side and (root := self.synonyms.get(get_spelling_key(" ".join(rest)))) in PAIRED_ROOTS:
                return f"{root}_{side}{caret}{custom_text}"
        return None

    def is_kept(self, name: str) -> bool:
        """Whether the profile leaves `name` unchanged."""
        return bool(self.synonyms) and self.synonyms.get(get_spelling_key(name)) == KEEP

    def get_output_name(self, standard_name: str) -> str:
        """Return the name that is written for `standard_name`."""
        return self.outputs.get(standard_name, standard_name)

    def add_synonyms(self, decisions: Mapping[str, str | Sequence[str]]) -> "Profile":
        """Return a copy that includes `decisions`, which override the earlier synonyms.

        A decision that holds only for particular contours is left out: anatomy or a target for a placeholder, the
        correction of a swapped side, or names of different anatomy for one spelling.

        Args:
            decisions: Spelling → its name, or the names of both sides if the contour decides between them, or no name
                to leave that spelling unchanged.

        >>> profile = Profile().add_synonyms({"SKIN": "Body", "Mamm": ["Breast_L", "Breast_R"], "Couch": ""})
        >>> profile.read("skin").root, profile.read("Mamm").root, profile.is_kept("COUCH")
        ('Body', 'Breast', True)
        """
        synonyms, spellings = dict(self.synonyms), dict(self.spellings)
        standard_names = {output_name: name for name, output_name in self.outputs.items()}
        for spelling, decided in decisions.items():
            names = {standard_names.get(name, name) for name in ([decided] if isinstance(decided, str) else decided)}
            meaning, key = _combine_names(names - {""}), get_spelling_key(spelling)
            is_reserved = key in map(get_spelling_key, standard_names)
            is_helper = meaning == KEEP or read_name(meaning or "").kind == "helper"
            is_placeholder = not is_helper and read_name(spelling).kind == "placeholder"
            if key and meaning and not (is_reserved or is_placeholder or is_side_swap(spelling, meaning)):
                synonyms[key], spellings[key] = meaning, spelling
        return Profile(synonyms, self.outputs, spellings)


def _combine_names(names: set[str]) -> str | None:
    """Return what several decided names share, apart from collision numbers, measured margins and sides."""
    for pattern in (r"\^\d+$", r"(?<=_PRV)\d+"):
        names = {re.sub(pattern, "", name) for name in names} if len(names) > 1 else names
    if len(names) <= 1:
        return next(iter(names), KEEP)
    roots = {split_side(name)[0] for name in names}
    return roots.pop() if len(roots) == 1 and roots <= PAIRED_ROOTS else None


def is_side_swap(spelling: str, standard_name: str) -> bool:
    """Whether `spelling` plainly states the anatomy of `standard_name` on the opposite side."""
    stated, meant = read_name(spelling), read_name(standard_name)
    return stated.root == meant.root and OPPOSITE_SIDE.get(stated.side) == meant.side


def get_spelling_key(name: str) -> str:
    """Return what the spellings of one name share, whatever their letter case, accents and separators.

    A hyphen before a number or at the end may be a minus sign, and a separator between digits parts two numbers, so
    these stay.

    >>> get_spelling_key("Rdzeń_Kręgowy") == get_spelling_key("rdzen kregowy")
    True
    """
    text = re.sub(r"(?:[\s_|;]|[.,](?!\d))+", " ", fold_text(name))
    return re.sub(r"-(?=\D)", "", re.sub(r"(?<!\d) | (?!\d)", "", text))

"""Matching the headings of a user's table to the expected columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

MIN_SIMILARITY = 0.75
MIN_PREFIX_LENGTH = 3


@dataclass(frozen=True)
class Schema:
    """The columns that a reader expects. `aliases` maps another accepted heading to its column."""

    required: Collection[str]
    optional: Collection[str]
    aliases: Mapping[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def match_headings(self, headings: Sequence[str]) -> list[str | None]:
        """Return the column for each heading, or None. Letter case, spaces and punctuation are ignored."""
        columns = {_normalize_heading(column): column for column in self.columns}
        columns |= {_normalize_heading(alias): column for alias, column in self.aliases.items()}
        return [columns.get(_normalize_heading(heading)) for heading in headings]

    def find_misspellings(self, headings: Sequence[str]) -> dict[str, str]:
        """Return absent column → the unmatched heading that resembles it."""
        matches = self.match_headings(headings)
        return {
            column: heading.strip()
            for heading, match in zip(headings, matches, strict=True)
            for column in self.columns
            if not match and column not in matches and _is_similar(heading, column)
        }


def _normalize_heading(heading: str) -> str:
    return re.sub(r"[\s_.:*\ufeff\u200b-]+", "", heading.casefold())


def _is_similar(heading: str, column: str) -> bool:
    shorter, longer = sorted((_normalize_heading(heading), _normalize_heading(column)), key=len)
    if re.search(r"[,;\t]", heading):  # Several headings that were split with the wrong separator.
        return False
    is_prefix = len(shorter) >= MIN_PREFIX_LENGTH and longer.startswith(shorter)
    matcher = SequenceMatcher(None, shorter, longer)
    return is_prefix or (matcher.real_quick_ratio() >= MIN_SIMILARITY and matcher.ratio() >= MIN_SIMILARITY)

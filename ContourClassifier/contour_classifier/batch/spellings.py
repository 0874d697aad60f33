"""The distinct spellings of an archive, and decisions that cover every structure of one spelling."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from ..anatomy.organs import ORGAN_TABLE, swap_side
from ..errors import InputError
from ..naming import Profile, check_typed_name, get_spelling_key
from ..tables import Row, parse_accept
from .report_input import CONFLICT_CATEGORIES, SetView, StructureView

SPELLING_COLUMNS = (
    *("spelling", "count", "open_count", "proposed_name", "accept", "new_name", "conflict_count", "geometry"),
    *("min_volume_cc", "max_volume_cc", "sites", "directories", "variants", "key"),
)
MAX_PROPOSAL_COUNT = 4
"""A spelling with more distinct proposals, such as "ROI 1", has no common meaning and gets none."""
MAX_LISTED_VALUES = 5

_NAME_SEPARATOR = "|"
# Both keys start with their format version. The table's is a checksum of its row. The report's is a keyed hash, since
# the report may not reveal the spelling.
_TABLE_KEY_PREFIX = "v1_t"
_REPORT_KEY_PREFIX = "v1_n"

_get_cached_key = lru_cache(16384)(get_spelling_key)


@dataclass
class Spelling:
    """The structures whose names differ only in letter case, accents and separators."""

    key: str
    """The value of `naming.get_spelling_key` for these names."""
    variants: Counter[str] = field(default_factory=Counter)
    open_count: int = 0
    conflict_count: int = 0
    proposals: Counter[str | None] = field(default_factory=Counter)
    """Of the structures without a conflict. None counts those that have a volume but no proposal."""
    organs: Counter[str] = field(default_factory=Counter)
    sites: Counter[str] = field(default_factory=Counter)
    directories: Counter[str] = field(default_factory=Counter)
    min_volume_cc: float = math.inf
    max_volume_cc: float = -math.inf

    @property
    def text(self) -> str:
        """The most frequent variant."""
        return self.variants.most_common(1)[0][0]

    @property
    def volume_range_cc(self) -> list[float]:
        """The minimum and the maximum; empty if no structure has a volume."""
        return [round(volume, 2) for volume in (self.min_volume_cc, self.max_volume_cc) if math.isfinite(volume)]

    @property
    def proposed_names(self) -> tuple[str, ...]:
        """The proposals of its structures, if at least half of them have one."""
        names = tuple(sorted(filter(None, self.proposals)))
        return names if len(names) <= MAX_PROPOSAL_COUNT and 2 * self.proposals[None] <= self.proposals.total() else ()

    def compute_report_key(self, compute_id: Callable[[str], str]) -> str:
        """Return the key of the spelling and its proposals in a decisions file from the report."""
        proposals_id = compute_id(_NAME_SEPARATOR.join((self.key, *self.proposed_names)))
        return f"{_REPORT_KEY_PREFIX}{compute_id(self.key)}_{proposals_id}"


class SpellingCollector:
    """Accumulates the spellings of a stream of sets."""

    def __init__(self) -> None:
        self._spellings: dict[str, Spelling] = {}

    def add_set(self, set_view: SetView) -> None:
        regions = Counter(ORGAN_TABLE[s.organ].region for s in set_view.structures if s.organ in ORGAN_TABLE)
        site = regions.most_common(1)[0][0] if regions else "unknown"
        directory = set_view.path.rpartition("/")[0].partition("/")[0] or "."
        for structure in set_view.structures:
            if spelling := self.get_spelling(structure):
                spelling.sites[site] += 1
                spelling.directories[directory] += 1
                _add_structure(spelling, structure)

    def get_spelling(self, structure: StructureView) -> Spelling | None:
        """Return the spelling of `structure`, or None if it has no name."""
        if (key := _get_cached_key(structure.name)) and key not in self._spellings:
            self._spellings[key] = Spelling(key)
        return self._spellings.get(key)

    def get_spellings(self) -> list[Spelling]:
        """Return the spellings, starting with the one whose decision closes the most structures."""
        return sorted(
            self._spellings.values(), key=lambda s: (-s.open_count, not s.proposed_names, -s.variants.total(), s.key)
        )


def _add_structure(spelling: Spelling, structure: StructureView) -> None:
    spelling.variants[structure.name.strip()] += 1
    spelling.open_count += structure.is_open_by_spelling
    spelling.conflict_count += structure.category in CONFLICT_CATEGORIES
    if structure.attention not in CONFLICT_CATEGORIES and (structure.proposed_name or structure.volume_cc is not None):
        spelling.proposals[structure.proposed_name] += 1
    if structure.volume_cc is None:
        spelling.organs["empty"] += 1
        return
    spelling.organs[structure.organ or "no organ"] += 1
    spelling.min_volume_cc = min(spelling.min_volume_cc, structure.volume_cc)
    spelling.max_volume_cc = max(spelling.max_volume_cc, structure.volume_cc)


def create_spelling_rows(
    spellings: Iterable[Spelling], decisions: Mapping[str, Sequence[str]]
) -> Iterator[dict[str, object]]:
    """Yield the rows of the spellings table. `decisions` maps a spelling key to its stored names."""
    for spelling in spellings:
        names, proposed_names = decisions.get(spelling.key), spelling.proposed_names
        is_typed = names and tuple(names) != proposed_names
        yield {
            "spelling": spelling.text,
            "count": spelling.variants.total(),
            "open_count": spelling.open_count,
            "proposed_name": _format_names(proposed_names),
            "accept": "" if names is None or is_typed else "yes" if names else "no",
            "new_name": _format_names(names) if names and is_typed else "",
            "conflict_count": spelling.conflict_count,
            "geometry": _format_counts(spelling.organs),
            **dict(zip(("min_volume_cc", "max_volume_cc"), spelling.volume_range_cc, strict=False)),
            "sites": _format_counts(spelling.sites),
            "directories": _format_counts(spelling.directories),
            "variants": _format_counts(spelling.variants) if len(spelling.variants) > 1 else "",
            "key": f"{_TABLE_KEY_PREFIX}{_compute_checksum(spelling.key)}_{_compute_checksum(*proposed_names)}",
        }


def _format_names(names: Iterable[str]) -> str:
    return f" {_NAME_SEPARATOR} ".join(names)


def _parse_names(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split(_NAME_SEPARATOR))))


def _format_counts(counts: Counter[str]) -> str:
    listed = [f"{value} ({count})" for value, count in counts.most_common(MAX_LISTED_VALUES)]
    return ", ".join(listed + [f"{len(counts) - len(listed)} more"] * (len(counts) > len(listed)))


def _compute_checksum(*texts: str) -> str:
    return f"{zlib.crc32(_NAME_SEPARATOR.join(texts).encode(errors='backslashreplace')):08x}"


def is_spelling_row(row: Row) -> bool:
    """Return whether a row of a decisions file refers to a spelling, as opposed to one structure."""
    key = row["key"].lower()
    return key.startswith((_TABLE_KEY_PREFIX, _REPORT_KEY_PREFIX)) or (not key and bool(row.cells["spelling"].strip()))


def create_spelling_finder(
    load_sets: Callable[[], Iterable[SetView]], compute_id: Callable[[str], str]
) -> Callable[[str, bool], Spelling]:
    """Return a function that resolves a key from the report. It calls `load_sets` once, on first use.

    Its second argument says whether the spelling must still have the proposals that the report showed.
    """

    @cache
    def load_spellings() -> dict[str, Spelling]:
        collector = SpellingCollector()
        for set_view in load_sets():
            collector.add_set(set_view)
        return {s.compute_report_key(compute_id).rpartition("_")[0]: s for s in collector.get_spellings()}

    def find_spelling(key: str, check_proposals: bool) -> Spelling:
        spelling = load_spellings().get(key.rpartition("_")[0])
        if not spelling:
            raise InputError(
                "the key matches no spelling of the last run; use the output directory whose report gave this file, "
                "and if its progress.sqlite was lost, run once without --decisions."
            )
        if check_proposals and key != spelling.compute_report_key(compute_id):
            raise InputError("the proposal for this spelling has changed since the report; review it again.")
        return spelling

    return find_spelling


def read_spelling_decision(
    row: Row, profile: Profile, find_spelling: Callable[[str, bool], Spelling]
) -> tuple[str, tuple[str, ...]] | None:
    """Return the spelling of `row` and its decided names, none for a rejection; or None if `row` decides nothing."""
    is_accepted, typed_names, key = parse_accept(row["accept"]), _parse_names(row["new_name"]), row["key"].lower()
    proposed_names, is_table_key = _parse_names(row["proposed_name"]), key.startswith(_TABLE_KEY_PREFIX)
    if typed_names and is_accepted is False:
        raise InputError("it has a new_name, but accept says no.")
    if is_table_key and not typed_names and not key.endswith(f"_{_compute_checksum(*proposed_names)}"):
        raise InputError("proposed_name is not what was proposed for this key; type other names under new_name.")
    if is_accepted is None and not typed_names:
        return None
    if key.startswith(_REPORT_KEY_PREFIX):
        spelling = find_spelling(key, bool(is_accepted and not typed_names))
        text, proposed_names = spelling.text, spelling.proposed_names
    else:
        text = row["spelling"]
    if is_table_key and not key.startswith(_TABLE_KEY_PREFIX + _compute_checksum(get_spelling_key(text))):
        raise InputError("spelling is not what was written for this key; spellings.xlsx keeps it from being converted.")
    if is_accepted and not key:  # In a row that the user added, proposed_name is typed too.
        typed_names = typed_names or proposed_names
    if typed_names:
        return text, tuple(check_typed_name(name, profile) for name in typed_names)
    if is_accepted and not proposed_names:
        raise InputError("accept says yes, but this spelling has no proposed_name; type a name under new_name.")
    return text, proposed_names if is_accepted else ()


def choose_name(
    names: Sequence[str], proposed_name: str | None, has_conflict: bool, is_contradicted: Callable[[str], bool]
) -> str | None:
    """Apply the decision on a spelling to one of its structures.

    Args:
        names: The decided names; empty for a rejection.
        proposed_name: The structure's own proposal, which selects among several names.
        has_conflict: Whether the structure's present name contradicts its contour.
        is_contradicted: Whether a given name contradicts the structure's contour.

    Returns:
        The new name, "" to keep the present one, or None if the decision does not cover the structure.

    >>> choose_name(["Parotid_L", "Parotid_R"], None, False, lambda name: name == "Parotid_L")
    'Parotid_R'
    """
    if not names:
        return None if has_conflict else ""
    if proposed_name and proposed_name in names and not has_conflict:
        names = [proposed_name]
    elif not set(names) <= {names[0], swap_side(names[0])}:
        return None
    consistent_names = [name for name in names if not is_contradicted(name)]
    return consistent_names[0] if len(consistent_names) == 1 else None

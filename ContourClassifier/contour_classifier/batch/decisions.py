"""Reading decisions files: the table of structures, the table of spellings, and the file from the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..naming import Profile, check_typed_name, get_spelling_key
from ..tables import Row, parse_accept, read_table
from .migration import compute_unkeyed_set_id
from .row_keys import RowKey, compute_cell_tag, compute_state_tag, parse_key
from .spellings import Spelling, is_spelling_row, read_spelling_decision

REQUIRED_COLUMNS = ("key", "accept", "new_name")
OPTIONAL_COLUMNS = ("proposed_name", "spelling", "path", "name", "status")

SpellingDecisions = dict[str, tuple[str, tuple[str, ...]]]
"""`get_spelling_key` of a spelling → the spelling and its accepted names; no name means that it was rejected."""


@dataclass(frozen=True, slots=True)
class RowDecision:
    """What one row says about one structure."""

    key: RowKey
    new_name: str | None
    """Empty to keep the name; None for the proposal that the key identifies."""
    is_blank: bool
    is_edited: bool
    """False if `accept` and `new_name` are as a run wrote them."""
    table_path: str


@dataclass
class DecisionFiles:
    """The rows of all decisions files of a run."""

    rows_by_set: dict[str, dict[int, RowDecision]] = field(default_factory=dict)
    """Set id → structure index → row."""
    set_ids_by_path: dict[str, str] = field(default_factory=dict)
    spelling_rows: list[Row] = field(default_factory=list)
    used_set_ids: set[str] = field(default_factory=set)

    def find_rows(self, path: str, set_id: str) -> tuple[RowDecision, ...]:
        """The rows for one set. A table from another output directory has other ids, and is matched by `path`."""
        set_ids = [id_ for id_ in (compute_unkeyed_set_id(path), set_id) if id_ in self.rows_by_set]
        if not set_ids and path in self.set_ids_by_path:
            set_ids = [self.set_ids_by_path[path]]
        self.used_set_ids.update(set_ids)
        return tuple(row for id_ in set_ids for row in self.rows_by_set[id_].values())

    def count_unmatched_sets(self) -> Counter[str]:
        """The path of each file with rows that matched no set → the number of such sets."""
        unmatched = (rows for set_id, rows in self.rows_by_set.items() if set_id not in self.used_set_ids)
        return Counter(path for rows in unmatched for path in {row.table_path for row in rows.values()})

    def resolve_spellings(self, profile: Profile, find_spelling: Callable[[str, bool], Spelling]) -> SpellingDecisions:
        decisions: SpellingDecisions = {}
        for row in self.spelling_rows:
            with _add_line_to_errors(row):
                decision = read_spelling_decision(row, profile, find_spelling)
                if decision and decisions.setdefault(get_spelling_key(decision[0]), decision)[1] != decision[1]:
                    raise InputError("an earlier row decides otherwise for the same spelling.")
        return decisions


def read_decision_files(paths: Iterable[Path], profile: Profile) -> DecisionFiles:
    """Read the files. One invalid row refuses all of them, before anything is written."""
    files = DecisionFiles()
    for path in paths:
        rows = read_table(path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS).rows
        if not rows:
            raise InputError(f"{path.name} has no rows.")
        for row in rows:
            with _add_line_to_errors(row):
                _add_row(files, row, str(path), profile)
    return files


@contextmanager
def _add_line_to_errors(row: Row) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {row.line} of {row.file_name}: {error}") from None


def _add_row(files: DecisionFiles, row: Row, table_path: str, profile: Profile) -> None:
    if is_spelling_row(row):
        files.spelling_rows.append(row)
    elif key := parse_key(row["key"]):
        decision = _parse_row(row, key, table_path, profile)
        files.set_ids_by_path.setdefault(row.cells["path"], key.set_id)
        rows = files.rows_by_set.setdefault(key.set_id, {})
        previous = rows.get(key.structure_index)
        if previous and previous.is_edited and decision.is_edited and _is_contradiction(previous, decision):
            raise InputError("an earlier row decides otherwise for the same structure.")
        if not previous or decision.is_edited or not previous.is_edited:
            rows[key.structure_index] = decision
    elif row["key"] or row["accept"] or row["new_name"]:
        raise InputError("the key is not one that ContourClassifier wrote; leave that column as it is.")


def _is_contradiction(first: RowDecision, second: RowDecision) -> bool:
    """A row from the report does not spell out the proposal that it accepts, so the table's row stands for it."""
    names = [row.new_name for row in (first, second)]
    if None not in names:
        return names[0] != names[1]
    return any(
        row.new_name is not None and compute_cell_tag(row.new_name) != row.key.proposal_cell_tag
        for row in (first, second)
    )


def _parse_row(row: Row, key: RowKey, table_path: str, profile: Profile) -> RowDecision:
    is_accepted, typed_name = parse_accept(row["accept"]), row["new_name"]
    is_blank = is_accepted is None and not typed_name
    if key.state_tag:
        is_edited = compute_state_tag(is_accepted, typed_name) != key.state_tag
    else:  # In format version 1, a default rename was written with "yes".
        is_edited = not is_blank or (not key.proposal_tag and row["status"].lower() in ("rename", ""))

    new_name: str | None = ""
    if typed_name and is_accepted is False:
        raise InputError("it has a new_name, but accept says no.")
    if typed_name:
        if typed_name != row.cells["name"].strip():
            new_name = check_typed_name(typed_name, profile) if is_edited else typed_name
    elif not key.proposal_cell_tag:
        new_name = None if is_accepted else ""
    elif is_accepted is not False:
        if compute_cell_tag(row["proposed_name"]) != key.proposal_cell_tag:
            raise InputError("proposed_name is not what was proposed for this key; type other names under new_name.")
        new_name = row["proposed_name"] if is_accepted else ""
    return RowDecision(key, new_name, is_blank, is_edited, table_path)

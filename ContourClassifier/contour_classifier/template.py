"""A template: the structures that a protocol requires, and which of them a structure set has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from .anatomy.organs import PAIRED_ORGANS
from .errors import InputError
from .naming import Profile, check_typed_name, describe_name, find_conflict, standardize_name
from .result import Result
from .tables import Row, read_table

MAX_TEMPLATE_BYTES = 1_000_000
MAX_NAME_COUNT = 500
WILDCARD = "*"

TemplateStatus = Literal["present", "conflict", "empty", "missing"]

_NAME_COLUMN = "standard_name"
_NAME_HEADINGS = ("name", "organ", "structure", "structure_name", "roi", "roi_name", "tg263_name")


class Candidate(NamedTuple):
    """A structure that may satisfy a required name. `volume_cc` is None if it has no volume."""

    id: str
    name: str
    organ: str | None
    has_conflict: bool
    volume_cc: float | None


class TemplateMatch(NamedTuple):
    """The status of one required name in one set, and the structure that it refers to, if any."""

    required_name: str
    status: TemplateStatus
    structure_id: str | None = None
    volume_cc: float | None = None


@dataclass(frozen=True)
class Template:
    """TG-263 names in the protocol's order. A name that ends in `*` stands for any name with that prefix."""

    names: tuple[str, ...]
    profile: Profile = field(default_factory=Profile)
    notices: tuple[str, ...] = ()
    """A sentence for each column of the file that has no effect."""
    _matches_by_name: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def check_result(self, result: Result, renames: Mapping[str, str] | None = None) -> list[TemplateMatch]:
        """Return the status of each required name in a classified set.

        Args:
            result: The classification of the set.
            renames: Structure id → the name that it will get. By default, the confident renames.

        >>> import contour_classifier as cc
        >>> from contour_classifier.demo import phantom
        >>> [match.status for match in Template(("Brain", "Liver")).check_result(cc.classify(phantom()))]
        ['present', 'missing']
        """
        renames = result.renames() if renames is None else renames
        candidates = []
        for entry in result:
            name = renames.get(entry.id, entry.name)
            is_conflict = entry.conflict if name == entry.name else find_conflict(name, entry.contour, self.profile)
            volume_cc = entry.volume_cc if entry.contour else None
            candidates.append(Candidate(entry.id, name, entry.organ, bool(is_conflict), volume_cc))
        return self.match_candidates(candidates)

    def match_candidates(self, candidates: Iterable[Candidate]) -> list[TemplateMatch]:
        """Return the status of each required name among the structures of one set.

        Of several structures, one with a volume precedes an empty one, and then the one without custom text, the one
        in conflict and the larger one. A contour that looks like the organ under another name counts last.
        """
        ranked_matches: dict[str, list[tuple[tuple[object, ...], TemplateMatch]]] = {name: [] for name in self.names}
        for candidate in candidates:
            is_empty = candidate.volume_cc is None
            status: TemplateStatus = "empty" if is_empty else "conflict" if candidate.has_conflict else "present"
            named = self._find_required_names(candidate.name)
            is_misnamed = candidate.has_conflict and candidate.organ in ranked_matches
            for name in {*named, *[str(candidate.organ)] * is_misnamed}:
                rank = (not is_empty, name in named, "^" not in candidate.name, candidate.has_conflict)
                match = TemplateMatch(name, status, candidate.id, candidate.volume_cc)
                ranked_matches[name].append(((*rank, candidate.volume_cc or 0), match))
        return [max(ranked)[1] if ranked else TemplateMatch(name, "missing") for name, ranked in ranked_matches.items()]

    def _find_required_names(self, name: str) -> list[str]:
        if name not in self._matches_by_name:
            forms = {standardize_name(text, self.profile) or text for text in (name, name.partition("^")[0])}
            self._matches_by_name[name] = [
                required
                for required in self.names
                if required in forms
                or (required.endswith(WILDCARD) and any(form.startswith(required[:-1]) for form in forms))
            ]
        return self._matches_by_name[name]


def read_template(path: str | PathLike[str], profile: Profile | None = None) -> Template:
    """Read the required structures from a table with a `standard_name` column, or from a list with one on each line.

    Args:
        path: A CSV, text or .xlsx file. A paired organ without a side requires both sides.
        profile: The naming profile, whose synonyms and output names apply to the template and to the sets.

    Raises:
        InputError: If a name is neither TG-263 nor a known spelling; the message gives its line.

    >>> _ = Path("protocol.txt").write_text("Brainstem\\nParotid\\nPTV*\\n")
    >>> read_template("protocol.txt").names
    ('Brainstem', 'Parotid_L', 'Parotid_R', 'PTV*')
    """
    path, profile = Path(path), profile or Profile()
    aliases = dict.fromkeys(_NAME_HEADINGS, _NAME_COLUMN)
    table = read_table(path, [_NAME_COLUMN], (), MAX_TEMPLATE_BYTES, aliases=aliases, default_column=_NAME_COLUMN)
    names: dict[str, None] = {}
    for row in table.rows:
        try:
            names |= dict.fromkeys(_parse_required_names(row, profile))
        except InputError as error:
            raise InputError(f"Line {row.line} of {path.name}: {error}") from None
        if len(names) > MAX_NAME_COUNT:
            raise InputError(f"{path.name} lists more than the limit of {MAX_NAME_COUNT} structures.")
    if not names:
        raise InputError(f"{path.name} lists no structure.")
    notices = (f'The column "{heading}" of {path.name} is ignored.' for heading in table.ignored_headings)
    return Template(tuple(names), profile, tuple(notices))


def _parse_required_names(row: Row, profile: Profile) -> list[str]:
    text = row[_NAME_COLUMN]
    if not text:
        return []
    if text.endswith(WILDCARD):
        prefix = text.rstrip(f"_{WILDCARD}")
        return [_parse_name(prefix, profile) + ("_" if text.endswith(f"_{WILDCARD}") else "") + WILDCARD]
    # TG-263 lists a few paired organs, such as Lens, without a side too.
    if standardize_name(text, profile) in (None, *PAIRED_ORGANS) and not describe_name(text, profile).side:
        left_name, right_name = (standardize_name(f"{text}_{side}", profile) for side in "LR")
        if left_name and right_name:
            return [left_name, right_name]
    return [_parse_name(text, profile)]


def _parse_name(text: str, profile: Profile) -> str:
    return standardize_name(text, profile) or check_typed_name(text, profile)

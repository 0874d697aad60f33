"""The proposals that a user has accepted or edited, and whether they can be applied."""

from collections.abc import Collection, Mapping

from ..errors import InputError
from ..naming import check_typed_name, find_conflict, resolve_name_collisions
from ..result import Result, StructureResult

CATEGORIES = ("swapped", "conflict", "review", "noncompliant", "rename", "compliant", "keep", "skipped")
"""The categories of the review table, most urgent first."""

DECISION_CATEGORIES = CATEGORIES[:4]
"""The categories that need a user's decision."""


def get_category(entry: StructureResult) -> str:
    """Return the member of `CATEGORIES` that `entry` belongs to."""
    if entry.side_swapped:
        return "swapped"
    if entry.conflict:
        return "conflict"
    return "noncompliant" if entry.status == "keep" and entry.is_compliant is False else entry.status


class ReviewState:
    """The name to write for each structure ("" for none), and the IDs that are checked: at first, each `rename`."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.names = {entry.id: entry.proposed_name or "" for entry in result} | result.renames()
        self.checked_ids = {entry.id for entry in result if entry.status == "rename"}

    def set_checked(self, segment_id: str, is_checked: bool) -> None:
        if is_checked and self.names[segment_id]:
            self.checked_ids.add(segment_id)
        else:
            self.checked_ids.discard(segment_id)

    def set_name(self, segment_id: str, name: str) -> None:
        """Accept a typed `name`, with its letter case corrected. An empty name leaves the segment unchanged."""
        self.names[segment_id] = name.strip()
        self.set_checked(segment_id, True)
        self.names |= self._validate_names()[0]

    def get_unchecked_reviews(self, segment_ids: Collection[str]) -> set[str]:
        """Return those of `segment_ids` that are reviews without a conflict, and not checked."""
        reviews = {segment_id for segment_id in self.result.get_reviews_without_conflict() if self.names[segment_id]}
        return reviews.intersection(segment_ids) - self.checked_ids

    def check_reviews(self, segment_ids: Collection[str]) -> None:
        """Check the reviews among `segment_ids`, except conflicts and those whose name cannot be written."""
        reviews = self.get_unchecked_reviews(segment_ids)
        self.checked_ids |= reviews
        while invalid := reviews & self.find_errors().keys():
            self.checked_ids -= invalid

    def get_accepted_names(self) -> dict[str, str]:
        return {segment_id: name for segment_id, name in self.names.items() if segment_id in self.checked_ids}

    def find_errors(self) -> dict[str, str]:
        """Return a message by segment ID for each accepted name that cannot be written."""
        return self._validate_names()[1]

    def find_conflicts(self) -> dict[str, str]:
        """Return a message by segment ID for each accepted, typed name that contradicts its contour."""
        accepted = self.get_accepted_names()
        typed = (entry for entry in self.result if accepted.get(entry.id) not in (None, entry.proposed_name))
        conflicts = {entry.id: find_conflict(accepted[entry.id], entry.contour, self.result.profile) for entry in typed}
        return {segment_id: message for segment_id, message in conflicts.items() if message}

    def _validate_names(self) -> tuple[dict[str, str], dict[str, str]]:
        current_names = {entry.id: entry.name for entry in self.result}
        return validate_names(self.result, current_names, self.get_accepted_names())


def validate_names(
    result: Result, current_names: Mapping[str, str], new_names: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Check `new_names` for validity and uniqueness. All mappings are keyed by segment ID.

    Returns:
        The names to write, and a message for each that is invalid or that another segment would have too.
    """
    proposals = {entry.id: entry.proposed_name for entry in result}
    names, errors = dict(new_names), {}
    for segment_id, name in new_names.items():
        if name != proposals[segment_id]:
            try:
                names[segment_id] = check_typed_name(name, result.profile)
            except InputError as error:
                errors[segment_id] = str(error)
    for segment_id, unique_name in resolve_name_collisions(current_names, names).items():
        if unique_name != names[segment_id]:
            message = f"Two segments would be called “{names[segment_id]}”: give one of them another name."
            errors.setdefault(segment_id, message)
    return names, errors

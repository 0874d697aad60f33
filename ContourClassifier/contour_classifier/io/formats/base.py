"""The interface of a structure set format."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ...errors import InputError
from ...geometry import SliceStack, Structure
from ..errors import SourceError
from ..grid import Volume
from ..path_info import PathInfo


@dataclass(frozen=True)
class SourceMetadata:
    """What the header of a structure set states. A field is empty if the format or the file lacks it."""

    patient_name: str = ""
    patient_id: str = ""
    patient_birth_date: str = ""
    frames_of_reference: frozenset[str] = frozenset()
    referenced_series: frozenset[str] = frozenset()
    undecodable_names: Mapping[str, str] = field(default_factory=dict)
    """By id, where `Structure.name` does not determine the stored bytes: a string from which a restore does."""


class StructureSetFormat(Protocol):
    """A format subclasses this, and its module exposes an instance as `FORMAT`. Paths are opened through `io.paths`."""

    copy_suffix: str = ""
    """Appended to the name of a copy, if the copy has another format."""
    can_add_masks: bool = False

    @abstractmethod
    def matches_path(self, info: PathInfo) -> bool:
        """Return whether the path has this format, from its name and first bytes."""

    @abstractmethod
    def read_structures(self, path: Path) -> Iterator[Structure]:
        """Yield every structure, in the order of the file."""

    @abstractmethod
    def read_metadata(self, path: Path) -> SourceMetadata:
        """Return the metadata, without reading contours or voxels."""

    @abstractmethod
    def write_renamed(self, path: Path, output_path: Path, new_names: Mapping[str, str], restore: bool) -> list[str]:
        """Write a copy atomically, and return notices free of names. With `restore`, names are not validated."""

    def read_masks(self, path: Path, ids: Collection[str]) -> dict[str, Volume | SliceStack]:
        """Return the non-empty structures among `ids` at full resolution: voxels if the format has them."""
        return {item.id: item.stack for item in self.read_structures(path) if item.id in ids and item.stack}

    def list_files(self, path: Path) -> list[Path]:
        """Return every file whose contents determine the structures."""
        return [path]

    def find_name_errors(self, path: Path, new_names: Mapping[str, str]) -> dict[str, str]:
        """Return, by id, why the file cannot hold a name of `new_names`."""
        return find_control_characters(new_names)

    def get_renamed_ids(self, new_names: Mapping[str, str]) -> dict[str, str]:
        """Return the id that each structure of `new_names` has in the copy."""
        return {structure_id: structure_id for structure_id in new_names}

    def write_with_masks(
        self, path: Path, output_path: Path, masks: Mapping[str, Volume], ct_path: Path, new_names: Mapping[str, str]
    ) -> list[str]:
        """Write a renamed copy that also holds `masks`, drawn on the CT at `ct_path`."""
        raise InputError("Drawn structures can be added only to a copy of an RTSTRUCT.")


def find_control_characters(new_names: Mapping[str, str]) -> dict[str, str]:
    """Return the cause, by id, for each of `new_names` that no format accepts."""
    cause = "The name holds a line break or another character that is not text."
    return {key: cause for key, name in new_names.items() if re.search(r"[\x00-\x1f\ud800-\udfff]", name)}


def select_changed_names(current_names: Mapping[str, str], new_names: Mapping[str, str]) -> dict[str, str]:
    """Return those of `new_names` that differ from `current_names`; both are keyed by id."""
    if unknown_ids := new_names.keys() - current_names.keys():
        raise SourceError(f"Id {min(unknown_ids)}", "The structure set has no structure with this id.")
    return {key: name for key, name in new_names.items() if name != current_names[key]}


def raise_name_error(new_names: Mapping[str, str], causes: Mapping[str, str]) -> None:
    """Raise the first of `causes`, if there is one, for its name in `new_names`."""
    for structure_id, cause in causes.items():
        raise SourceError(repr(new_names[structure_id]), cause)

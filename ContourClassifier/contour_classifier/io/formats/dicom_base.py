"""What the DICOM formats have in common: a copy is the original, patched, and all other elements keep their bytes."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydicom.dataset import Dataset

from ...errors import InputError
from ...geometry import Structure, limits
from .. import paths
from ..atomic import write_atomically
from ..dicom import files, instances
from ..dicom.elements import find_text_error, get_lossless_text, get_text, set_text
from ..path_info import PathInfo
from ..volumes.file_names import get_volume_suffix
from .base import (
    SourceMetadata,
    StructureSetFormat,
    find_control_characters,
    raise_name_error,
    select_changed_names,
)


class DicomFormat(StructureSetFormat):
    """A format that is one DICOM instance with an item for each structure."""

    sop_classes: tuple[str, ...]
    max_file_mb: int
    name_keyword: str
    """The element of a structure's item that holds its name."""
    last_header_tag: int
    """The last top-level element that `get_structure_items` and `get_references` need."""

    @abstractmethod
    def parse_file(self, data: bytes) -> Dataset:
        """Return the data set of the file contents `data`, after checking that it is complete."""

    @abstractmethod
    def parse_structures(self, dataset: Dataset) -> Iterator[Structure]:
        """Yield the structures of `dataset`, which `parse_file` returned."""

    @abstractmethod
    def get_structure_items(self, dataset: Dataset) -> dict[str, Dataset]:
        """Return the item of each structure, by id."""

    @abstractmethod
    def get_references(self, dataset: Dataset) -> tuple[set[str], set[str]]:
        """Return the UIDs of the frames of reference and of the image series that `dataset` refers to."""

    @abstractmethod
    def update_dependents(self, dataset: Dataset, names: Mapping[str, tuple[str, str]]) -> set[str]:
        """Update what depends on `names`, the old and new name by id, and return notices."""

    @abstractmethod
    def assign_new_instance(self, dataset: Dataset) -> list[str]:
        """Make the modified `dataset` a new instance, and return notices."""

    def matches_path(self, info: PathInfo) -> bool:
        return info.sop_class in self.sop_classes

    def read_structures(self, path: Path) -> Iterator[Structure]:
        return self.parse_structures(self.parse_file(self.read_contents(path)))

    def read_metadata(self, path: Path) -> SourceMetadata:
        header = files.read_header(path, self.last_header_tag)
        frames, series = self.get_references(header)
        names = {
            key: name
            for key, item in self.get_structure_items(header).items()
            if (name := get_lossless_text(item, self.name_keyword)) != get_text(item, self.name_keyword)
        }
        return SourceMetadata(
            patient_name=get_text(header, "PatientName"),
            patient_id=get_text(header, "PatientID"),
            patient_birth_date=get_text(header, "PatientBirthDate"),
            frames_of_reference=frozenset(frames - {""}),
            referenced_series=frozenset(series - {""}),
            undecodable_names=names,
        )

    def find_name_errors(self, path: Path, new_names: Mapping[str, str]) -> dict[str, str]:
        items = self.get_structure_items(files.read_header(path, self.last_header_tag))
        return self._find_item_name_errors(items, select_changed_names(self._get_names(items), new_names))

    def write_renamed(self, path: Path, output_path: Path, new_names: Mapping[str, str], restore: bool) -> list[str]:
        self.check_output_name(output_path)
        data = self.read_contents(path)
        dataset = self.parse_file(data)
        notices = self.rename_structures(dataset, new_names, restore)
        if notices is not None:
            notices = self.assign_new_instance(dataset) + notices
        if notices is not None or not files.is_part_10(data, dataset):
            data = files.encode_dataset(dataset, files.get_transfer_syntax(dataset))
        write_atomically(output_path, data)
        return notices or []

    def check_output_name(self, output_path: Path) -> None:
        """Refuse an `output_path` whose suffix would make the copy unreadable."""
        if get_volume_suffix(output_path) or output_path.suffix.lower() == ".zip":
            raise InputError("The copy is a DICOM file, so give it a name that ends in .dcm.")

    def read_contents(self, path: Path) -> bytes:
        """Return the bytes of the file at `path`, after checking its size."""
        limits.check_count(paths.get_size(path) // 10**6, self.max_file_mb, "megabytes in the file")
        return paths.read_bytes(path)

    def rename_structures(self, dataset: Dataset, new_names: Mapping[str, str], restore: bool) -> list[str] | None:
        """Write `new_names` into `dataset`, and return notices, or None if no name changes."""
        items = self.get_structure_items(dataset)
        old_names = self._get_names(items)
        changed = select_changed_names(old_names, new_names)
        if not changed:
            return None
        if not restore:
            raise_name_error(changed, self._find_item_name_errors(items, changed))
        for key, name in changed.items():
            set_text(items[key], self.name_keyword, name)
        notices = self.update_dependents(dataset, {key: (old_names[key], name) for key, name in changed.items()})
        (instances.remove_mark if restore else instances.add_mark)(dataset, instances.RENAMED_MARK)
        instances.record_modification(dataset, "Structure names restored" if restore else "Structures renamed")
        return sorted(notices)

    def _get_names(self, items: Mapping[str, Dataset]) -> dict[str, str]:
        return {key: get_text(item, self.name_keyword) for key, item in items.items()}

    def _find_item_name_errors(self, items: Mapping[str, Dataset], names: Mapping[str, str]) -> dict[str, str]:
        causes = {key: find_text_error(items[key], self.name_keyword, name) for key, name in names.items()}
        return {key: cause for key, cause in causes.items() if cause} | find_control_characters(names)

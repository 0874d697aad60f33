"""DICOM RT Structure Set. The modules that write are imported only for writing."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pydicom.dataset import Dataset
from pydicom.uid import RTStructureSetStorage

from ....geometry import SliceStack, Structure, create_stack_from_contours
from ...atomic import write_atomically
from ...dicom import files
from ...grid import Volume
from ..dicom_base import DicomFormat
from . import reader

MASK_PIXEL_COUNT = 512
"""The maximum number of pixels along a side of a slice when contours are filled for comparison."""


class RtstructFormat(DicomFormat):
    sop_classes = (RTStructureSetStorage,)
    max_file_mb = 500
    name_keyword = "ROIName"
    last_header_tag = 0x30060020
    can_add_masks = True

    def parse_file(self, data: bytes) -> Dataset:
        return reader.parse_rtstruct(data)

    def parse_structures(self, dataset: Dataset) -> Iterator[Structure]:
        for roi in reader.iterate_rois(dataset):
            stack, header = create_stack_from_contours(roi.contours_lps_mm), roi.header
            is_point_or_line = stack is None and roi.has_contours
            yield Structure(
                roi.id,
                header.name,
                stack,
                header.frame_of_reference,
                header.interpreted_type,
                is_point_or_line=is_point_or_line,
            )

    def read_masks(self, path: Path, ids: Collection[str]) -> dict[str, Volume | SliceStack]:
        rois = reader.iterate_rois(self.parse_file(self.read_contents(path)), ids)
        stacks = {roi.id: create_stack_from_contours(roi.contours_lps_mm, MASK_PIXEL_COUNT) for roi in rois}
        return {roi_id: stack for roi_id, stack in stacks.items() if stack}

    def get_structure_items(self, dataset: Dataset) -> dict[str, Dataset]:
        return reader.get_roi_items(dataset)

    def get_references(self, dataset: Dataset) -> tuple[set[str], set[str]]:
        return reader.get_references(dataset)

    def update_dependents(self, dataset: Dataset, names: Mapping[str, tuple[str, str]]) -> set[str]:
        from .patch import update_observations

        return update_observations(dataset, names)

    def assign_new_instance(self, dataset: Dataset) -> list[str]:
        from .patch import assign_unapproved_instance

        return assign_unapproved_instance(dataset)

    def write_with_masks(
        self, path: Path, output_path: Path, masks: Mapping[str, Volume], ct_path: Path, new_names: Mapping[str, str]
    ) -> list[str]:
        from .writer import add_masks

        self.check_output_name(output_path)
        dataset = self.parse_file(self.read_contents(path))
        names = {key: header.name for key, header in reader.get_roi_headers(dataset).items()} | dict(new_names)
        notices = self.rename_structures(dataset, new_names, restore=False) or []
        notices += add_masks(dataset, masks, ct_path, names.values())
        notices = self.assign_new_instance(dataset) + notices
        write_atomically(output_path, files.encode_dataset(dataset, files.get_transfer_syntax(dataset)))
        return notices


FORMAT = RtstructFormat()


def read_rois(path: Path) -> Iterator[reader.Roi]:
    """Yield the ROIs of the RTSTRUCT at `path`, with their closed contours."""
    return reader.iterate_rois(FORMAT.parse_file(FORMAT.read_contents(path)))


def read_roi_headers(path: Path) -> dict[str, reader.RoiHeader]:
    """Return the name and type of each ROI of the RTSTRUCT at `path` by ROI Number, without decoding contours."""
    return reader.get_roi_headers(FORMAT.parse_file(FORMAT.read_contents(path)))

"""DICOM Segmentation: binary, fractional and label map. A renamed copy has the same pixel data."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pydicom.dataset import Dataset
from pydicom.uid import SegmentationStorage

from ....errors import InputError
from ....geometry import Structure
from ....geometry.structure import check_set_limits
from ...dicom.elements import get_items, get_text
from ...dicom.files import LABEL_MAP_SEGMENTATION_STORAGE, parse_dataset
from ...dicom.instances import assign_new_identity
from ..dicom_base import DicomFormat
from ..masks import Mask, MaskFormat
from . import reader


class DicomSegFormat(DicomFormat, MaskFormat):
    sop_classes = (SegmentationStorage, LABEL_MAP_SEGMENTATION_STORAGE)
    max_file_mb = 2_000
    name_keyword = "SegmentLabel"
    last_header_tag = 0x00620002

    def parse_file(self, data: bytes) -> Dataset:
        dataset = parse_dataset(data)
        if "PixelData" not in dataset:
            raise InputError("The segmentation is cut short: it ends before its pixel data.")
        return dataset

    def iterate_masks(self, path: Path) -> Iterator[Mask]:
        return reader.iterate_segments(self.parse_file(self.read_contents(path)))

    def parse_structures(self, dataset: Dataset) -> Iterator[Structure]:
        return iter(list(check_set_limits(mask.to_structure() for mask in reader.iterate_segments(dataset))))

    def get_structure_items(self, dataset: Dataset) -> dict[str, Dataset]:
        return reader.get_segment_items(dataset)

    def get_references(self, dataset: Dataset) -> tuple[set[str], set[str]]:
        series = {get_text(item, "SeriesInstanceUID") for item in get_items(dataset, "ReferencedSeriesSequence")}
        return {get_text(dataset, "FrameOfReferenceUID")}, series

    def update_dependents(self, dataset: Dataset, names: Mapping[str, tuple[str, str]]) -> set[str]:
        from ...codes import NameChange, create_segment_coding
        from ...dicom.code_sequences import update_codes, update_description

        items, notices = reader.get_segment_items(dataset), set()
        for number, (old_name, new_name) in names.items():
            change, coding = NameChange(old_name, new_name), create_segment_coding(new_name)
            update_description(items[number], "SegmentDescription", change)
            update_codes(items[number], "SegmentedPropertyTypeCodeSequence", change, coding, is_required=True)
            notices |= change.notices
        return notices

    def assign_new_instance(self, dataset: Dataset) -> list[str]:
        assign_new_identity(dataset, "Content")
        return ["The copy is a new segmentation: reports and other objects still cite the original."]


FORMAT = DicomSegFormat()

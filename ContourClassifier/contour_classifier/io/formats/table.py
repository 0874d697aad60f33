"""The table of structure set formats."""

from functools import cache
from importlib import import_module

from ..path_info import PathInfo
from .base import StructureSetFormat

LABEL_MAP = "label_map"
MASK_DIRECTORY = "mask_folder"

FORMAT_MODULES = {
    "segmentation": ".seg_nrrd",
    LABEL_MAP: ".label_map",
    MASK_DIRECTORY: ".mask_directory",
    "rtstruct": ".rtstruct",
    "dicom_seg": ".dicom_seg",
}
"""Format name → module, in the order of detection. Batch runs store the names. A module is imported on first use."""


def get_format(format_name: str) -> StructureSetFormat:
    """Return the format called `format_name`."""
    return _load_format(FORMAT_MODULES[format_name])


def detect_format(info: PathInfo) -> str | None:
    """Return the name of the first format that matches `info`, or None."""
    return next((name for name in FORMAT_MODULES if get_format(name).matches_path(info)), None)


@cache
def _load_format(module_name: str) -> StructureSetFormat:
    return import_module(module_name, __package__).FORMAT

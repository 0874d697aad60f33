"""Structure sets and CT in files: reading, renamed copies and new contours, the same for every format.

Each name is imported on first use, so pydicom, nibabel and SimpleITK load only for an input that needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_NAMES_BY_MODULE = {
    ".ct_lookup": ("CtIndex", "check_matches_ct", "find_case_ct"),
    ".discovery": (
        "DirectoryScan",
        "StructureSetSource",
        "UnprocessedPath",
        "is_structure_set_file",
        "resolve_source",
        "scan_directory",
    ),
    ".errors": ("AmbiguousInputError", "get_redacted_message"),
    ".formats.base": ("SourceMetadata",),
    ".formats.rtstruct.writer": ("NewRoi", "write_rtstruct"),
    ".mask_input": ("read_masks_on_grid", "read_native_masks"),
    ".mask_output": ("can_add_masks", "check_mask_output", "write_masks", "write_with_masks"),
    ".structure_sets": (
        "check_new_names",
        "compute_checksum",
        "get_copy_suffix",
        "get_renamed_ids",
        "list_disk_files",
        "read_metadata",
        "read_structure_set",
        "read_structures",
        "write_renamed",
    ),
    ".volumes.nrrd_writer": ("write_image",),
}

if TYPE_CHECKING:
    from .ct_lookup import *  # noqa: F403
    from .discovery import *  # noqa: F403
    from .errors import *  # noqa: F403
    from .formats.base import *  # noqa: F403
    from .formats.rtstruct.writer import *  # noqa: F403
    from .mask_input import *  # noqa: F403
    from .mask_output import *  # noqa: F403
    from .structure_sets import *  # noqa: F403
    from .volumes.nrrd_writer import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

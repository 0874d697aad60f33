"""What the name of a volume file says about it."""

import os
from pathlib import Path

NIFTI_SUFFIXES = (".nii.gz", ".nii")
NRRD_SUFFIXES = (".seg.nrrd", ".nrrd", ".nhdr")
VOLUME_SUFFIXES = (*NRRD_SUFFIXES, *NIFTI_SUFFIXES, ".mha", ".mhd")

SCAN_STEMS = ("ct", "image", "img")
"""The names that converters give to the scan beside its masks."""
FIRST_CHANNEL_ENDING = "_0000"
"""The end of the stem of an nnU-Net image, and of the first of numbered masks."""


def get_volume_suffix(path: Path) -> str:
    """Return the suffix, as spelled in `path`, that makes it a volume file, or "" if it has none."""
    name = path.name
    if not name.lower().endswith(VOLUME_SUFFIXES):
        return ""
    return next(name[-len(suffix) :] for suffix in VOLUME_SUFFIXES if name.lower().endswith(suffix))


def get_volume_stem(path: Path) -> str:
    """Return the name of `path` without its volume suffix."""
    return path.name.removesuffix(get_volume_suffix(path))


def decode_stem(stem: str, errors: str = "replace") -> str:
    """Return `stem` as valid text; `errors` handles the bytes of a file name that is not UTF-8."""
    return stem if stem.isprintable() else os.fsencode(stem).decode(errors=errors)


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_SUFFIXES)


def is_nrrd(path: Path) -> bool:
    return path.name.lower().endswith(NRRD_SUFFIXES)


def is_named_as_scan(path: Path) -> bool:
    return bool(get_volume_suffix(path)) and get_volume_stem(path).lower() in SCAN_STEMS

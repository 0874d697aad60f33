"""Reading the stored pixel values of CT slices, each file once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from ...geometry import limits
from .. import paths
from ..dicom.files import parse_dataset
from ..dicom.frames import Frame
from ..dicom.pixels import iterate_pixels
from ..errors import attach_file_name

MAX_FILE_MB = 2_000


def iterate_stored_values(slices: Mapping[int, tuple[Path, Frame]]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the key and the stored values of each of `slices`, a file and one of its frames, grouped by file."""
    frame_indices: dict[Path, dict[int, int]] = defaultdict(dict)
    for key, (file, frame) in slices.items():
        frame_indices[file][key] = frame.index
    for file, indices in frame_indices.items():
        with attach_file_name(file):
            limits.check_count(paths.get_size(file) // 10**6, MAX_FILE_MB, "megabytes in the file")
            pixels = iterate_pixels(parse_dataset(paths.read_bytes(file)), list(indices.values()))
            yield from zip(indices, pixels, strict=True)

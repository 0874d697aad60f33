"""The contents of a volume file, whichever reader produced them."""

import gzip
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...geometry import limits
from ..grid import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

MAX_VOXEL_COUNT = 2_000_000_000
CUT_SHORT = "The file is cut short: it ends before its last voxel."
MAX_EXCESS_BYTES = 20_000_000
"""The limit on the inflated bytes before the voxels of a file, and on those after them."""
EXCESS_DATA = f"The file holds other data than its voxels, and the limit for them is {MAX_EXCESS_BYTES // 10**6} MB."

_MIN_VOXEL_VOLUME_MM3 = 1e-9


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """`voxels` are indexed [channel, k, j, i]. Without orientation, `ijk_to_lps_mm` has arbitrary axis directions."""

    voxels: np.ndarray
    ijk_to_lps_mm: np.ndarray
    has_orientation: bool
    label_names: Mapping[int, str] = field(default_factory=dict)
    """The names that the file itself gives to its label values."""
    image: "sitk.Image | None" = None
    """The owner of the memory of `voxels`, if ITK read the file."""

    def __post_init__(self) -> None:
        matrix = self.ijk_to_lps_mm
        is_bounded = (np.abs(matrix) <= limits.MAX_COORDINATE_MM).all()
        if not is_bounded or abs(np.cross(matrix[:3, 0], matrix[:3, 1]) @ matrix[:3, 2]) < _MIN_VOXEL_VOLUME_MM3:
            raise InputError("The header states an impossible voxel size, direction or origin.")

    def get_channel(self, index: int) -> Volume:
        """Return a view of one channel, valid while this object exists."""
        return Volume(self.voxels[index], self.ijk_to_lps_mm)


@contextmanager
def translate_compression_errors() -> Iterator[None]:
    """Report the errors of gzip and zlib as a truncated or corrupt volume file."""
    try:
        yield
    except EOFError:
        raise InputError(CUT_SHORT) from None
    except (gzip.BadGzipFile, zlib.error):
        raise InputError("The file is damaged: its compressed data fail their check.") from None


def check_shape(shape: Sequence[int]) -> None:
    """Refuse a `shape` (i, j, k, then channels) with fewer than three dimensions or too many voxels."""
    if len(shape) < 3:
        raise InputError(f"The file has {len(shape)} dimensions, where a volume has three.")
    if min(shape) < 1:
        raise InputError("The header states a dimension that is not positive.")
    limits.check_count(math.prod(shape), MAX_VOXEL_COUNT, "voxels in the file")

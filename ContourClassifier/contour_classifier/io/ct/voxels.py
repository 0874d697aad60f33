"""The voxels of a DICOM CT series, in Hounsfield units on a regular grid."""

import math
from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...geometry import limits
from ..dicom.elements import get_numbers, get_stored_bytes
from ..dicom.frames import Frame
from ..grid import set_ijk_to_lps_mm
from ..itk import translate_itk_errors
from .series import MAX_VOXEL_COUNT, CtSeries
from .stored_values import iterate_stored_values

AIR_HU = -1000
ON_GRID_MM = 0.1
MIN_GAP_MM = 0.5
MAX_GAP_MM = 15.0
MAX_TISSUE_HU = 3071
MIN_UNDECLARED_PADDING_HU = 2000
"""Four equal corner pixels above this value are padding, even if the header does not say so."""

_INT16 = np.iinfo(np.int16)
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]

_Planes = Iterator[tuple[int, np.ndarray]]
"""Planes in Hounsfield units, each with its index, in any order."""


def read_series_image(series: CtSeries) -> sitk.Image:
    """Return the image of `series`: 16-bit integers where they hold its values, as they usually do, else floats."""
    heights = series.heights_mm - series.heights_mm[0]
    gaps = np.diff(heights)
    if gaps.max() > MAX_GAP_MM:
        raise InputError(f"The CT series has a gap of {gaps.max():.0f} mm; some of its slices are missing.")
    is_even = np.allclose(heights, np.linspace(0, heights[-1], len(heights)), rtol=0, atol=ON_GRID_MM)
    plane_count = len(heights) if is_even else max(round(heights[-1] / max(gaps.min(), MIN_GAP_MM)), 1) + 1
    limits.check_count(plane_count * math.prod(series.geometry.shape), MAX_VOXEL_COUNT, "voxels in the resampled CT")
    shifts_mm = (series.positions_lps_mm - series.positions_lps_mm[0]) @ series.geometry.axes[:2].T
    scales = [_get_rescale(frame) for frame in series.frames]
    is_integer = all(number.is_integer() for scale in scales for number in scale)
    planes = _iterate_hounsfield_planes(series, scales)
    if not is_even or np.abs(shifts_mm).max() > ON_GRID_MM:
        indices = np.interp(np.linspace(0, heights[-1], plane_count), heights, np.arange(len(heights)))
        planes = _resample_planes(planes, shifts_mm / series.geometry.pixel_mm, indices)
    with translate_itk_errors():
        # Filled plane by plane, since converting a whole array would hold the voxels twice.
        image = sitk.Image(
            [*series.geometry.shape[::-1], plane_count], sitk.sitkInt16 if is_integer else sitk.sitkFloat32
        )
        for index, plane in planes:
            image[:, :, index] = sitk.GetImageFromArray(np.rint(plane).astype(np.int16) if is_integer else plane)
    set_ijk_to_lps_mm(image, series.geometry.create_matrix(series.positions_lps_mm[0], heights[-1] / (plane_count - 1)))
    return image


def _iterate_hounsfield_planes(series: CtSeries, scales: list[tuple[float, float]]) -> _Planes:
    for index, stored in iterate_stored_values(dict(enumerate(zip(series.files, series.frames, strict=True)))):
        slope, intercept = scales[index]
        plane = (stored * slope + intercept).astype(np.float32)
        _replace_padding(plane, stored, series.frames[index])
        yield index, plane.clip(_INT16.min, _INT16.max, out=plane)  # No tissue or metal lies outside this range.


def _get_rescale(frame: Frame) -> tuple[float, float]:
    group = frame.get_group("PixelValueTransformationSequence")
    slope, intercept = (
        get_numbers(group, "RescaleSlope", 1, [1.0])[0],
        get_numbers(group, "RescaleIntercept", 1, [0.0])[0],
    )
    if not (0 < abs(slope) < 1e6 and abs(intercept) < 1e9):
        raise InputError(f"The CT has an impossible Rescale Slope ({slope:g}) or Rescale Intercept ({intercept:g}).")
    return slope, intercept


def _replace_padding(plane_hu: np.ndarray, stored: np.ndarray, frame: Frame) -> None:
    """Set padding above air to air. If tissue may have the padding value too, only regions at a corner count."""
    is_signed, is_little_endian = stored.dtype.kind == "i", frame.dataset.original_encoding[1]
    values = [
        int.from_bytes(value[:2], "little" if is_little_endian else "big", signed=is_signed)
        for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")
        if (value := get_stored_bytes(frame.dataset, keyword))
    ]
    is_padding = (stored >= min(values)) & (stored <= max(values)) if values else np.zeros(stored.shape, bool)
    if plane_hu[_CORNERS].min() == plane_hu[_CORNERS].max() > MIN_UNDECLARED_PADDING_HU:
        is_padding |= stored == stored[0, 0]
    plane_hu[is_padding & (plane_hu > MAX_TISSUE_HU)] = AIR_HU
    is_padding &= plane_hu > AIR_HU
    if is_padding[_CORNERS].any():
        from scipy.ndimage import label

        regions, _ = label(is_padding)
        plane_hu[is_padding & np.isin(regions, regions[_CORNERS])] = AIR_HU


def _resample_planes(planes: _Planes, shifts: np.ndarray, indices: np.ndarray) -> _Planes:
    """Move each of `planes` by its `shifts` (columns, rows), then interpolate one at each fractional index."""
    from scipy.ndimage import shift

    shifted = {
        index: shift(plane, shifts[index, ::-1], order=1, cval=AIR_HU) if np.abs(shifts[index]).max() > 0.01 else plane
        for index, plane in planes
    }
    for output_index, index in enumerate(indices.tolist()):
        lower = min(int(index), len(shifts) - 2)
        yield output_index, shifted[lower] + (shifted[lower + 1] - shifted[lower]) * (index - lower)

"""Detection of geometric differences between a segment and the ROI that it was imported from."""

from itertools import product

import numpy as np

from ..geometry import SliceStack
from ..geometry.stack import MAX_OCCUPANCY

CENTER_TOLERANCE_MM, VOLUME_TOLERANCE_FRACTION = 0.5, 0.05
"""For planar contours. SlicerRT rounds them to single precision, which can change the grid they are rasterized on."""

CONVERSION_TOLERANCE_MM = 3.0
"""How far the conversion of contours to a surface or a labelmap may move an outline."""

_NEIGHBOR_DIRECTIONS = np.array(list(product((0, -1, 1), repeat=3)))


def has_contour_changed(original: SliceStack | None, current: SliceStack | None, is_converted: bool) -> bool:
    """Return whether `current` differs from `original` by more than the import, or a conversion, can explain."""
    if original is None or current is None:
        return original is not current
    if _has_outside_pixels(original, current) or _has_outside_pixels(current, original):
        return True
    return not is_converted and bool(
        np.abs(current.center_lps_mm - original.center_lps_mm).max() > CENTER_TOLERANCE_MM
        or abs(current.volume_cc / original.volume_cc - 1) > VOLUME_TOLERANCE_FRACTION
    )


def _has_outside_pixels(stack: SliceStack, reference: SliceStack) -> bool:
    """Return whether a pixel inside `stack` is farther from `reference` than the tolerance and the sampling allow."""
    planes, rows, columns = np.nonzero(stack.occupancy >= min(MAX_OCCUPANCY // 2, stack.occupancy.max()))
    x_mm, y_mm = stack.get_pixel_centers_mm(0)[columns], stack.get_pixel_centers_mm(1)[rows]
    points = np.column_stack([x_mm, y_mm, stack.z_mm[planes]])
    step_mm = np.maximum([*reference.pixel_mm, np.median(np.diff(reference.slabs_mm))], CONVERSION_TOLERANCE_MM)
    for offset_mm in np.concatenate([_NEIGHBOR_DIRECTIONS * step_mm, _NEIGHBOR_DIRECTIONS * step_mm / 2]):
        points = points[reference.sample_occupancy(points + offset_mm) == 0]
    return len(points) > 0

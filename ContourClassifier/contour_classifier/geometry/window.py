"""The input of the slice network: each slice with its neighbors, in a window of fixed physical scale."""

from dataclasses import dataclass, field

import numpy as np

from .stack import SliceStack


@dataclass(frozen=True, eq=False)
class SliceWindow:
    """The sampling of a window. The defaults are those that training writes into a new model."""

    pixel_edges_mm: np.ndarray = field(
        default_factory=lambda: (5.3 * np.sinh(np.arange(-16, 17) / 4.2)).astype(np.float32)
    )
    """Along x and y, from the slice's center. Pixels widen outward, to resolve a cochlea and span a brain."""
    neighbor_offset_mm: float = 3.0

    @property
    def pixel_count(self) -> int:
        return len(self.pixel_edges_mm) - 1


DEFAULT_WINDOW = SliceWindow()


def render_slice_windows(
    stack: SliceStack, indices: np.ndarray | None = None, window: SliceWindow = DEFAULT_WINDOW
) -> np.ndarray:
    """Return a uint8 image (3, rows, columns) for each slice, or each of `indices`, around its center of mass.

    Channel 1 is the slice; channels 0 and 2 are the structure `window.neighbor_offset_mm` below and above it.
    """
    centers = stack.slice_centers_lps_mm if indices is None else stack.slice_centers_lps_mm[indices]
    offset = window.neighbor_offset_mm
    channels = stack.find_slice_index(centers[:, 2:] + (-offset, 0, offset))
    x_weights, y_weights = (_compute_overlaps(stack, axis, centers[:, axis], window.pixel_edges_mm) for axis in (0, 1))
    windows = y_weights[:, None] @ stack.occupancy[channels].astype(np.float32) @ x_weights.transpose(0, 2, 1)[:, None]
    windows[channels < 0] = 0
    return (windows + 0.5).astype(np.uint8)


def _compute_overlaps(stack: SliceStack, axis: int, centers_mm: np.ndarray, edges_mm: np.ndarray) -> np.ndarray:
    """Return [slice, window pixel, stack pixel]: the fraction of the window pixel that the stack pixel covers."""
    pixel_mm = float(stack.pixel_mm[axis])
    starts = (stack.get_pixel_centers_mm(axis) - pixel_mm / 2 - centers_mm[:, None]).astype(np.float32)
    cumulative = np.clip(edges_mm[:, None] - starts[:, None], 0, pixel_mm)
    return np.diff(cumulative, axis=1) / np.diff(edges_mm)[:, None]

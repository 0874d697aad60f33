"""Extraction of each segment's mask from a shared labelmap layer."""

from functools import cached_property
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

LABELMAP = "Binary labelmap"


class LabelmapLayer:
    """A view of a vtkOrientedImageData that outlives the node. After construction it is safe on any thread."""

    def __init__(self, image: Any) -> None:
        self._voxels = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
        self._first_ijk = np.array(image.GetExtent()[::2])
        matrix = vtk.vtkMatrix4x4()
        image.GetImageToWorldMatrix(matrix)
        self._ijk_to_node = slicer.util.arrayFromVTKMatrix(matrix)

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The label, first voxel and last voxel of each run of equal voxels: one pass, however many segments."""
        planes = self._voxels.reshape(len(self._voxels), -1)
        changes = np.ones(planes.shape[1], bool)
        run_starts = []
        for index, plane in enumerate(planes):
            np.not_equal(plane[1:], plane[:-1], out=changes[1:])
            run_starts.append(np.flatnonzero(changes) + index * len(plane))
        firsts = np.concatenate(run_starts)
        return planes.ravel()[firsts], firsts, np.append(firsts[1:], planes.size) - 1

    def crop_label(self, label: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the cropped mask of `label` and its matrix from (i, j, k) to the node's coordinates, or None."""
        labels, firsts, lasts = self._runs
        is_label = labels == label
        if not is_label.any():
            return None
        first, last = (np.array(np.unravel_index(ends[is_label], self._voxels.shape)) for ends in (firsts, lasts))
        low, high = first.min(axis=1), last.max(axis=1) + 1
        if (first[1] != last[1]).any():  # a run that leaves its row touches both edges
            low[2], high[2] = 0, self._voxels.shape[2]
        shift = np.eye(4)
        shift[:3, 3] = self._first_ijk + low[::-1]
        return self._voxels[tuple(map(slice, low, high))] == label, self._ijk_to_node @ shift

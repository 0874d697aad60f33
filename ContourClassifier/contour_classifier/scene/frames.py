"""The transform from a node's own coordinates (RAS, under any parent transforms) to the patient's (LPS)."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..io.grid import transform_points

Node = Any
"""An MRML node; VTK's classes carry no type information."""

FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Maps RAS to LPS, and LPS to RAS."""


class NodeTransform:
    """A thread-safe copy of the transform from the coordinates under `parent_transform` to the patient.

    If `is_deformable`, the matrix `to_lps` only flips the axes, and `warp_points` applies the transform.
    """

    def __init__(self, parent_transform: Node) -> None:
        transforms = slicer.vtkMRMLTransformNode
        to_world, linear = vtk.vtkGeneralTransform(), vtk.vtkTransform()
        transforms.GetTransformBetweenNodes(parent_transform, None, to_world)
        self.is_deformable = not transforms.IsGeneralTransformLinear(to_world, linear)
        if self.is_deformable:
            self.to_lps, self._warp = FLIP_RAS_LPS, vtk.vtkGeneralTransform()
            transforms.DeepCopyTransform(self._warp, to_world)
        else:
            self.to_lps = FLIP_RAS_LPS @ slicer.util.arrayFromVTKMatrix(linear.GetMatrix())

    def warp_points(self, points_lps_mm: np.ndarray, inverse: bool = False) -> np.ndarray:
        source, target = vtk.vtkPoints(), vtk.vtkPoints()
        source.SetData(numpy_to_vtk(transform_points(points_lps_mm.reshape(-1, 3), FLIP_RAS_LPS), deep=True))
        (self._warp.GetInverse() if inverse else self._warp).TransformPoints(source, target)
        return transform_points(vtk_to_numpy(target.GetData()), FLIP_RAS_LPS).reshape(points_lps_mm.shape)

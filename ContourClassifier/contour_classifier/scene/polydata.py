"""Closed surfaces and SlicerRT's planar contours → axial slices."""

from typing import Any

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..geometry import SliceStack, create_stack_from_contours, create_stack_from_mesh
from ..io.grid import transform_points

SURFACE = "Closed surface"
CONTOURS = "Planar contour"


def copy_to_lps(polydata: Any, to_lps: np.ndarray) -> Any:
    """Return a deep copy of `polydata`, with its points transformed by the matrix `to_lps`."""
    copy = vtk.vtkPolyData()
    copy.DeepCopy(polydata)
    copy.GetPoints().SetData(numpy_to_vtk(transform_points(_get_points(polydata), to_lps), deep=True))
    return copy


def create_stack_from_lines(contours_lps: Any) -> SliceStack | None:
    """SlicerRT stores each contour as one line cell."""
    lines = contours_lps.GetLines()
    points = _get_points(contours_lps)[vtk_to_numpy(lines.GetConnectivityArray())]
    return create_stack_from_contours(np.split(points, vtk_to_numpy(lines.GetOffsetsArray())[1:-1]))


def create_stack_from_surface(surface_lps: Any) -> SliceStack | None:
    triangle_filter = vtk.vtkTriangleFilter()
    triangle_filter.SetInputData(surface_lps)
    triangle_filter.Update()
    triangles = vtk_to_numpy(triangle_filter.GetOutput().GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return create_stack_from_mesh(_get_points(surface_lps), triangles)


def _get_points(polydata: Any) -> np.ndarray:
    return vtk_to_numpy(polydata.GetPoints().GetData())

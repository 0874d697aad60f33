"""Creation of segmentation nodes and segments from masks."""

from typing import Any

import numpy as np
import slicer
from vtk.util.numpy_support import numpy_to_vtk

from .frames import FLIP_RAS_LPS, Node
from .labelmap import LABELMAP


def add_segmentation(name: str) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", slicer.mrmlScene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    return node


def add_segment(
    node: Node, name: str, representation: Any, representation_name: str = LABELMAP, segment_id: str = ""
) -> Any:
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.AddRepresentation(representation_name, representation)
    if not node.GetSegmentation().AddSegment(segment, segment_id):
        raise RuntimeError(f"vtkSegmentation.AddSegment failed for the representation {representation_name!r}")
    return segment


def replace_mask(node: Node, segment_id: str, image: Any) -> None:
    node.GetSegmentation().SeparateSegmentLabelmap(segment_id)  # other segments on its layer must not change
    if image.IsEmpty():
        node.GetSegmentation().ClearSegment(segment_id)
        return
    segmentations = slicer.vtkSlicerSegmentationsModuleLogic
    segmentations.SetBinaryLabelmapToSegment(image, node, segment_id, segmentations.MODE_REPLACE)


def create_oriented_image(voxels: np.ndarray, ijk_to_lps_mm: np.ndarray, first_ijk: tuple[int, ...] = (0, 0, 0)) -> Any:
    """Return a labelmap of `voxels[k, j, i]`, which may be a crop that starts at `first_ijk` of a larger grid."""
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(FLIP_RAS_LPS @ ijk_to_lps_mm))
    if not voxels.any():  # Slicer's empty labelmap has no extent
        voxels, first_ijk = np.zeros((0, 0, 0)), (0, 0, 0)
    image.SetExtent(*np.column_stack([first_ijk, np.add(first_ijk, voxels.shape[::-1]) - 1]).ravel())
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.uint8, copy=False).ravel(), deep=True))
    return image

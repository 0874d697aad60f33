"""Segmentations and volumes in the MRML scene, made as Slicer and SlicerRT make them. Needs a started harness."""

import types
from functools import cache

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from contour_classifier.demo import create_phantom_shapes
from contour_classifier.io.grid import get_ijk_to_lps_mm
from contour_classifier.scene.example import add_example
from contour_classifier.scene.frames import FLIP_RAS_LPS
from contour_classifier.scene.labelmap import LABELMAP
from contour_classifier.scene.polydata import CONTOURS, SURFACE
from contour_classifier.scene.segments import get_segments
from contour_classifier.scene.write import add_segment, add_segmentation, create_oriented_image

SOURCES = LABELMAP, SURFACE, CONTOURS

get_phantom_shapes = cache(create_phantom_shapes)


def get_phantom_rois(count=None):
    return {shape.name: shape.contours() for shape in get_phantom_shapes(count)}


def create_phantom_node(source=LABELMAP, count=None):
    if source == CONTOURS:
        return create_contours_node(get_phantom_rois(count))
    segmentation = _create_phantom_segmentation(source, count)
    node = add_segmentation("Phantom")
    node.GetSegmentation().DeepCopy(segmentation)
    return node


@cache
def _create_phantom_segmentation(source, count):
    """Labelmaps share layers, as they do after a scene is saved."""
    node = add_example(count)
    if source == SURFACE:
        node.GetSegmentation().SetConversionParameter("Smoothing factor", "0")
        node.CreateClosedSurfaceRepresentation()
        node.SetSourceRepresentationToClosedSurface()
        node.RemoveBinaryLabelmapRepresentation()
    else:
        node.GetSegmentation().CollapseBinaryLabelmaps(False)
    slicer.mrmlScene.RemoveNode(node)
    return node.GetSegmentation()


def create_contours_node(rois, encoding="latin-1"):
    """Name → contours in LPS. As in SlicerRT: closed line cells in RAS, and a tag with the ROI Number.

    SlicerRT passes the bytes of each name undecoded; `encoding` is the file's character set.
    """
    node = add_segmentation("RTSTRUCT")
    node.GetSegmentation().SetSourceRepresentationName(CONTOURS)
    for number, (name, contours) in enumerate(rois.items(), 1):
        polydata, points, lines = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
        first = 0
        for contour in contours:
            lines.InsertNextCell(len(contour) + 1, [*range(first, first + len(contour)), first])
            first += len(contour)
        if contours:
            points.SetData(numpy_to_vtk((np.concatenate(contours) * (-1, -1, 1)).astype(np.float32), deep=True))
        polydata.SetPoints(points)
        polydata.SetLines(lines)
        add_segment(node, name.encode(encoding), polydata, CONTOURS).SetTag("DicomRtImport.RoiNumber", str(number))
    return node


def register_dicom_file(node, path, monkeypatch):
    """Record `path` as the file of `node` in a stand-in for Slicer's DICOM database."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.SetItemUID(hierarchy.GetItemByDataNode(node), "DICOM", "2.25.3")
    database = types.SimpleNamespace(filesForSeries={"2.25.3": (str(path),)}.get)
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)


def create_masks_node(masks):
    """Name → SimpleITK mask."""
    node = add_segmentation("Masks")
    for name, mask in masks.items():
        add_segment(node, name, create_oriented_image(sitk.GetArrayFromImage(mask) != 0, get_ijk_to_lps_mm(mask)))
    return node


def create_volume_node(image):
    return slicer.util.addVolumeFromArray(sitk.GetArrayFromImage(image), FLIP_RAS_LPS @ get_ijk_to_lps_mm(image), "CT")


def set_parent_transform(node, matrix_ras):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.array(matrix_ras, float))
    node.SetAndObserveTransformNodeID(transform.GetID())


def get_segment_id(node, name):
    return node.GetSegmentation().GetSegmentIdBySegmentName(name)


def get_segment(node, name):
    return get_segments(node)[get_segment_id(node, name)]


def get_scalars(segment):
    """A writable view of the segment's layer."""
    return vtk_to_numpy(segment.GetRepresentation(LABELMAP).GetPointData().GetScalars())


def count_voxels(segment):
    return int((get_scalars(segment) == segment.GetLabelValue()).sum())


def erase_one_voxel(segment):
    get_scalars(segment)[np.flatnonzero(get_scalars(segment) == segment.GetLabelValue())[:1]] = 0


def save_and_reopen(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(path))
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSegmentationNode")


def get_views_center_lps_mm():
    offsets = {node.GetOrientation(): node.GetSliceToRAS() for node in slicer.util.getNodesByClass("vtkMRMLSliceNode")}
    ras = [offsets[view].GetElement(axis, 3) for axis, view in enumerate(("Sagittal", "Coronal", "Axial"))]
    return np.multiply(ras, (-1, -1, 1))

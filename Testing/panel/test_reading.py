"""Every kind of segmentation node gives the shapes that it holds, in patient coordinates."""

import numpy as np
import pytest
import slicer
import vtk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from contour_classifier.demo import phantom
from contour_classifier.errors import InputError
from contour_classifier.io.grid import transform_points
from contour_classifier.scene.frames import FLIP_RAS_LPS
from contour_classifier.scene.labelmap import LabelmapLayer
from contour_classifier.scene.polydata import CONTOURS
from contour_classifier.scene.read import SegmentationSnapshot
from contour_classifier.scene.write import add_segmentation, create_oriented_image
from support.slicer_scenes import SOURCES, create_contours_node, create_phantom_node, set_parent_transform

COUNT = 10
ROTATED_AND_MIRRORED = [[-1, 0, 0, 30], [0, 0.8, -0.6, -5], [0, 0.6, 0.8, 100], [0, 0, 0, 1]]


def assert_like_phantom(structures, transform_center=lambda center: center, tolerance_mm=0.7):
    for actual, expected in zip(structures, phantom(COUNT), strict=True):
        assert actual.name == expected.name
        assert actual.stack.center_lps_mm == pytest.approx(
            transform_center(expected.stack.center_lps_mm), abs=tolerance_mm
        ), actual.name
        assert actual.stack.volume_cc == pytest.approx(expected.stack.volume_cc, rel=0.1), actual.name


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_the_phantom_with_and_without_a_transform(source):
    node = create_phantom_node(source, COUNT)
    before = str(node.GetSegmentation())
    assert_like_phantom(SegmentationSnapshot(node).read_structures(), tolerance_mm=1.3)
    assert str(node.GetSegmentation()) == before

    set_parent_transform(node, ROTATED_AND_MIRRORED)
    in_lps = FLIP_RAS_LPS @ ROTATED_AND_MIRRORED @ FLIP_RAS_LPS
    assert_like_phantom(
        SegmentationSnapshot(node).read_structures(), lambda center: transform_points(center, in_lps), tolerance_mm=1.3
    )


def test_a_deformable_transform_is_followed():
    node = create_phantom_node(CONTOURS, COUNT)
    field = vtk.vtkImageData(dimensions=(2, 2, 2), spacing=(2000, 2000, 2000), origin=(-1000, -1000, -1000))
    field.point_data["Displacement"] = np.tile([10.0, 0.0, -20.0], (8, 1))
    field.GetPointData().SetActiveScalars("Displacement")
    grid = slicer.vtkOrientedGridTransform()
    grid.SetDisplacementGridData(field)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    transform.SetAndObserveTransformFromParent(grid)
    node.SetAndObserveTransformNodeID(transform.GetID())
    assert_like_phantom(
        SegmentationSnapshot(node).read_structures(), lambda center: np.add(center, (10, 0, 20)), tolerance_mm=1.3
    )


@pytest.mark.parametrize("source", SOURCES)
def test_an_empty_segment_has_no_stack(source):
    node = create_contours_node({"nothing": []}) if source == CONTOURS else add_segmentation("Empty")
    if source != CONTOURS:
        node.GetSegmentation().SetSourceRepresentationName(source)
        node.GetSegmentation().AddEmptySegment("a", "nothing")
    assert [(structure.name, structure.stack) for structure in SegmentationSnapshot(node).read_structures()] == [
        ("nothing", None)
    ]


def test_a_snapshot_outlives_its_node():
    snapshot = SegmentationSnapshot(create_phantom_node(count=COUNT))
    slicer.mrmlScene.Clear()
    assert_like_phantom(snapshot.read_structures(), tolerance_mm=1.3)


@pytest.mark.parametrize("node_class", [None, "vtkMRMLScalarVolumeNode"])
def test_what_is_no_segmentation_gets_a_sentence(logic, node_class):
    with pytest.raises(InputError, match="Choose a segmentation"):
        logic.classify(node_class and slicer.mrmlScene.AddNewNodeByClass(node_class))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, max_side=6), elements=st.integers(0, 3)).filter(np.any))
def test_a_crop_holds_exactly_the_voxels_of_its_label(voxels):
    layer = LabelmapLayer(create_oriented_image(voxels, FLIP_RAS_LPS, first_ijk=(-3, 2, 7)))
    for label in (1, 2, 3):
        mask, ijk_to_ras = layer.crop_label(label) or (np.zeros((1, 1, 1)), np.eye(4))
        expected = np.argwhere(voxels == label)[:, ::-1] + (-3, 2, 7)
        assert np.array_equal(transform_points(np.argwhere(mask)[:, ::-1], ijk_to_ras), expected)

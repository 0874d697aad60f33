"""The glands' section and logic, with a threshold model on a synthetic neck."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from contour_classifier.errors import InputError
from contour_classifier.scene.read import SegmentationSnapshot
from contour_classifier.scene.segments import get_segment_names, get_segments
from contour_classifier.ui.glands_section import WINDOW_COLUMN
from support.glands import SHAPES, create_neck_ct, create_neck_masks
from support.slicer_scenes import (
    count_voxels,
    create_masks_node,
    create_volume_node,
    erase_one_voxel,
    get_views_center_lps_mm,
    set_parent_transform,
)
from support.slicer_user import click_cell, get_column_texts, get_status_text, press_button, press_key, wait_until_idle

pytestmark = pytest.mark.usefixtures("threshold_glands", "stub_predictions")
VOLUMES_CC = [4 / 3 * np.pi * np.prod(radii_mm) / 1000 for _center, radii_mm in SHAPES.values()]


@pytest.fixture
def glands(panel):
    panel.sections["glands"].collapsed = False
    create_volume_node(create_neck_ct())
    press_button(panel.glands, panel.glands.segment_button)
    return panel.glands


def count_segment_voxels(node):
    return np.array([count_voxels(segment) for segment in get_segments(node).values()])


@pytest.mark.parametrize("is_transformed", [False, True])
def test_the_console_gets_a_new_node_with_each_gland_at_its_position(logic, is_transformed):
    ct = create_neck_ct()
    if is_transformed:  # stored as if prone, and corrected by a transform
        ct.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
        ct.SetOrigin(np.multiply(ct.GetOrigin(), (-1, -1, 1)).tolist())
    volume = create_volume_node(ct)
    if is_transformed:
        set_parent_transform(volume, np.diag([-1, -1, 1, 1]))
    node = logic.segment_glands(volume)
    assert node.GetTransformNodeID() == volume.GetTransformNodeID()
    centers = {
        structure.name: structure.stack.center_lps_mm for structure in SegmentationSnapshot(node).read_structures()
    }
    assert centers == {name: pytest.approx(center, abs=1) for name, (center, _) in SHAPES.items()}
    assert "Submandibular gland~SCT^24028007^Right" in get_segments(node)["Glnd_Submand_R"].GetTerminology()


def test_the_glands_of_a_transformed_ct_are_exported_whole(logic):
    volume = create_volume_node(create_neck_ct())
    set_parent_transform(volume, [[1, 0, 0, 60], [0, 1, 0, 0], [0, 0, 1, 50], [0, 0, 0, 1]])
    node = logic.segment_glands(volume)
    labelmap, segmentations = slicer.vtkMRMLLabelMapVolumeNode(), slicer.vtkSlicerSegmentationsModuleLogic
    slicer.mrmlScene.AddNode(labelmap)
    assert segmentations.ExportAllSegmentsToLabelmapNode(
        node, labelmap, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY
    )
    exported_counts = np.bincount(slicer.util.arrayFromVolume(labelmap).ravel(), minlength=5)[1:]
    assert exported_counts.tolist() == count_segment_voxels(node).tolist()


def test_the_glands_are_in_the_study_of_their_ct(logic):
    volume, hierarchy = create_volume_node(create_neck_ct()), slicer.mrmlScene.GetSubjectHierarchyNode()
    study_item = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient"), "Study")
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(volume), study_item)
    node = logic.segment_glands(volume)
    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)) == study_item
    assert hierarchy.GetNumberOfItemChildren(study_item) == 2


def test_the_table_shows_volume_and_predicted_dice(glands):
    dices = [0.91, 0.85, 0.5, None]
    result = glands.drawn.result
    changed = {gland.name: replace(gland, predicted_dice=dice) for gland, dice in zip(result, dices, strict=True)}
    glands.status.start_job(lambda progress: replace(result, glands=changed), glands._show_glands)
    wait_until_idle(glands)
    assert get_column_texts(glands.table, 3) == ["0.91", "0.85", "0.50", ""]
    assert list(map(float, get_column_texts(glands.table, 2))) == pytest.approx(VOLUMES_CC, rel=0.1)


def test_a_missing_gland_is_reported_and_not_invented(logic, caplog):
    assert "Parotid_R" not in get_segment_names(
        logic.segment_glands(create_volume_node(create_neck_ct(without=["Parotid_R"])))
    )
    assert "Parotid_R (not found)" in caplog.text


def test_an_image_that_is_no_ct_gets_a_sentence_and_no_node(panel, logic):
    create_volume_node(create_neck_ct() + 1000)
    press_button(panel.glands, panel.glands.segment_button)
    assert get_status_text(panel.glands).startswith("No gland was found.")
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    with pytest.raises(InputError, match="Choose a CT"):
        logic.segment_glands(None)


def test_the_slider_redraws_at_once_but_spares_what_was_edited(glands, logic):
    node = glands.drawn.node
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    initial_counts = count_segment_voxels(node)
    press_key(glands.cutoff, "End")
    assert (glands.cutoff_text.text, logic.settings.gland_cutoff, glands.status.is_busy) == ("11 of 11", 11, False)
    assert (count_segment_voxels(node) < initial_counts).all()

    erase_one_voxel(get_segments(node)["Parotid_L"])
    edited = count_segment_voxels(node)[0]
    press_key(glands.cutoff, "Home")
    assert count_segment_voxels(node)[0] == edited
    assert (count_segment_voxels(node)[1:] > initial_counts[1:]).all()
    assert get_status_text(glands) == "Left as you edited them: Parotid_L."


def test_one_click_shows_the_window_and_another_the_uncertainty(glands):
    volume, layers = glands.drawn.volume, slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode")
    glands.table.cellWidget(2, WINDOW_COLUMN).click()
    window, display = glands.drawn.result["Glnd_Submand_L"].window, volume.GetDisplayNode()
    assert (display.GetLevel(), display.GetWindow()) == pytest.approx((window.center_hu, window.width_hu))
    assert layers.GetBackgroundVolumeID() == volume.GetID()
    click_cell(glands.table, 1, 0)
    assert get_views_center_lps_mm() == pytest.approx(SHAPES["Parotid_R"][0], abs=1)

    glands.uncertainty.click()
    overlay = slicer.mrmlScene.GetNodeByID(layers.GetForegroundVolumeID())
    assert (overlay.GetDisplayNode().GetLowerThreshold(), overlay.GetDisplayNode().GetUpperThreshold()) == (1, 10)
    assert (slicer.util.arrayFromVolume(overlay) >= 6).sum() == count_segment_voxels(glands.drawn.node).sum()
    ras = np.zeros(6)
    overlay.GetRASBounds(ras)
    corners = np.concatenate(
        [structure.stack.bounds_lps_mm for structure in SegmentationSnapshot(glands.drawn.node).read_structures()]
    )
    assert ras[::2] == pytest.approx((corners * (-1, -1, 1)).min(axis=0), abs=3)
    glands.uncertainty.click()
    assert slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") == [volume]


@pytest.mark.parametrize("as_surface", [False, True])
def test_existing_contours_are_compared_and_left_alone(panel, as_surface):
    masks = create_neck_masks()
    masks["Parotid_R"] = sitk.CyclicShift(masks["Parotid_R"], (0, 9, 0))
    own = create_masks_node(masks)
    if as_surface:
        own.CreateClosedSurfaceRepresentation()
        own.SetSourceRepresentationToClosedSurface()
    before = str(own.GetSegmentation())
    create_volume_node(create_neck_ct())
    press_button(panel.glands, panel.glands.segment_button)
    assert get_column_texts(panel.glands.checks, 1) == ["Usual", "Outlier", "Usual", "Usual"]
    assert float(get_column_texts(panel.glands.checks, 4)[0]) > 0.93
    for column in (2, 3):
        assert list(map(float, get_column_texts(panel.glands.checks, column))) == pytest.approx(VOLUMES_CC, rel=0.1)
    assert get_status_text(panel.glands).startswith("Parotid_R:")
    assert str(own.GetSegmentation()) == before


def test_swapped_parotids_are_reported(panel):
    masks = create_neck_masks()
    masks["Parotid_L"], masks["Parotid_R"] = masks["Parotid_R"], masks["Parotid_L"]
    create_masks_node(masks)
    create_volume_node(create_neck_ct())
    press_button(panel.glands, panel.glands.segment_button)
    assert get_column_texts(panel.glands.checks, 1) == ["Swapped", "Swapped", "Usual", "Usual"]
    assert "swapped" in get_status_text(panel.glands)


def test_deleting_the_ct_in_mid_run_is_harmless(panel):
    volume = create_volume_node(create_neck_ct())
    panel.glands.segment_button.click()
    slicer.mrmlScene.RemoveNode(volume)
    wait_until_idle(panel.glands)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")

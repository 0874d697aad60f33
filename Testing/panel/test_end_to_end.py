"""From the click to renamed segments, with the bundled networks."""

import json
import random

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from contour_classifier.anatomy.organs import ORGAN_TABLE
from contour_classifier.io.ct import read_ct
from contour_classifier.io.formats.rtstruct import read_rois
from contour_classifier.scene.segments import get_segment_names
from support.slicer_scenes import (
    SOURCES,
    create_contours_node,
    create_masks_node,
    create_phantom_node,
    create_volume_node,
    get_phantom_shapes,
)
from support.slicer_user import get_column_texts, press_button

DICE_COLUMN = 4


def classify_and_apply(panel, node):
    panel.names.selector.setCurrentNode(node)
    press_button(panel.names, panel.names.classify_button)
    assert panel.names.table.view.rowCount == len(get_segment_names(node))
    press_button(panel.names, panel.names.apply_button)
    return list(get_segment_names(node).values())


def test_clicking_renames_a_real_patient_with_hidden_names(panel, real_data):
    cases = json.loads((real_data / "cases.json").read_text())
    case = next(case for case in cases if (case["split"], case["source"]) == ("test", "deepmind"))
    stems = random.Random(0).sample(list(case["structures"]), len(case["structures"]))
    directory = real_data / "cases" / case["case"] / "masks"
    node = create_masks_node(
        {f"ROI_{number}": sitk.ReadImage(directory / f"{stem}.nrrd") for number, stem in enumerate(stems)}
    )

    names = classify_and_apply(panel, node)
    renamed = {stem: name for stem, name in zip(stems, names, strict=True) if not name.startswith("ROI_")}
    assert renamed == {stem: case["structures"][stem] for stem in renamed}
    assert len(renamed) >= 0.8 * sum(map(bool, case["structures"].values()))


@pytest.mark.parametrize("source", SOURCES)
def test_forty_structures_from_each_source(panel, source):
    node, shapes = create_phantom_node(source, 40), get_phantom_shapes(40)
    names = classify_and_apply(panel, node)
    organs = {
        name: shape.organ
        for name, shape in zip(names, shapes, strict=True)
        if name in ORGAN_TABLE and shape.organ and name != shape.name
    }
    assert all(name == organ for name, organ in organs.items())
    assert {"Brain", "Brainstem", "Parotid_L", "Parotid_R"} <= organs.keys()
    press_button(panel.names, panel.names.revert_button)
    assert list(get_segment_names(node).values()) == [shape.name for shape in shapes]


def test_glands_are_drawn_on_a_real_ct_and_compared_with_the_clinics(panel, real_data):
    directory = real_data / "rtstruct" / "headneck-rtog"
    create_contours_node({roi.header.name: roi.contours_lps_mm for roi in read_rois(directory / "RS.dcm")})
    create_volume_node(read_ct(directory / "CT"))
    press_button(panel.glands, panel.glands.segment_button)
    assert list(get_segment_names(panel.glands.drawn.node)) == [
        "Parotid_L",
        "Parotid_R",
        "Glnd_Submand_L",
        "Glnd_Submand_R",
    ]
    dice = np.array(get_column_texts(panel.glands.checks, DICE_COLUMN), float)
    assert len(dice) >= 2
    assert np.sort(dice)[-2] > 0.65


def test_the_modules_self_test_passes_and_leaves_the_scene_alone():
    from ContourClassifier import ContourClassifierTest

    own = create_phantom_node(count=2)
    ContourClassifierTest().runTest()
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == [own]

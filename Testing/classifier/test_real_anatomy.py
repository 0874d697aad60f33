"""The bundled model on real contours, with names hidden."""

from dataclasses import replace

import numpy as np
import pytest

from contour_classifier.anatomy.organs import ORGAN_TABLE, ORGANS
from contour_classifier.classifier.model import load_model
from contour_classifier.classifier.predict import predict_organs
from contour_classifier.geometry import create_stack_from_mask
from contour_classifier.io import read_structure_set


@pytest.fixture(scope="module")
def head(real_data):
    return {s.id: s for s in read_structure_set(real_data / "cases/deepmind-0522c0161-oncologist/masks")}


def test_the_bundled_model_is_trained_on_every_organ():
    model = load_model()
    assert model.classes[:-1] == ORGANS
    assert all(model.calibration.get_organ(name).max_volume_cc > 0 for name in ORGANS)


def test_a_canal_without_a_cord_is_not_confidently_the_cord(head):
    prediction = predict_organs(s for s in head.values() if s.id != "SpinalCord").predictions["SpinalCanal"]
    assert (prediction.organ, prediction.is_confident) != ("SpinalCord", True)
    assert "SpinalCanal" in prediction.plausible_organs


@pytest.mark.parametrize("organ", ["Glnd_Submand_L", "Glnd_Submand_R", "Parotid_L"])
@pytest.mark.parametrize("radii_mm", [(10, 13, 17), (14, 14, 14), (13, 17, 22)])
def test_an_ellipsoid_in_the_position_of_a_gland_is_not_confidently_the_gland(head, organ, radii_mm):
    spacing_mm = np.array([1, 1, 2.5])
    points_mm = (np.indices((21, 51, 51)).T - (10, 25, 25))[..., ::-1] * spacing_mm
    ijk_to_lps_mm = np.diag([*spacing_mm, 1])
    ijk_to_lps_mm[:3, 3] = head[organ].stack.center_lps_mm - 25
    stack = create_stack_from_mask((((points_mm / radii_mm) ** 2).sum(axis=-1) <= 1).T, ijk_to_lps_mm)
    structures = head | {organ: replace(head[organ], stack=stack)}
    assert not predict_organs(structures.values()).predictions[organ].is_confident


def test_an_abdomen_is_identified_in_the_trunk_frame(real_data):
    result = predict_organs(read_structure_set(real_data / "trunk/cases/amos-0013/masks"))
    assert (result.anchors[0].frame, result.anchors[0].kind) == ("trunk", "trunk organs")
    assert {name: p.organ for name, p in result.predictions.items()} == {
        name: name if name in ORGAN_TABLE else None for name in result.predictions
    }
    assert {"Spleen", "Kidney_R"} <= result.predictions["Kidney_L"].excluded_organs

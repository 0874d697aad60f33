"""The refinement stage, with refiners whose output is known."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from contour_classifier.glands import find_glands
from contour_classifier.glands.metrics import compute_dice
from support.glands import create_neck_ct, create_neck_masks, create_threshold_model

COARSE_MODEL = create_threshold_model(3)


def create_refiner(min_hu=10, replacement_logit=-5):
    """A refiner that overrules the coarse members with a threshold on the CT."""

    def predict_logits(image):
        assert not any(np.mod(image.shape[1:], (4, 8, 8)))
        return np.stack([np.where(500 * image[1] > min_hu, 12, -12), np.full(image.shape[1:], replacement_logit)])

    return predict_logits


@pytest.mark.parametrize(("spacing_mm", "orientation"), [((1.2, 1.2, 3), "LPS"), ((1.5, 1.5, 2.5), "RAI")])
def test_refined_masks_follow_the_voxels_of_a_fine_scan(spacing_mm, orientation):
    ct = sitk.DICOMOrient(create_neck_ct(spacing_mm), orientation)
    masks = find_glands(ct, model=replace(COARSE_MODEL, refiners=(create_refiner(),))).masks()
    assert [compute_dice(masks[name], mask) for name, mask in create_neck_masks(spacing_mm).items()] == [1] * 4


def test_members_take_the_refiners_in_turn():
    result = find_glands(
        create_neck_ct(), model=replace(COARSE_MODEL, refiners=(create_refiner(), create_refiner(900)))
    )
    assert sitk.GetArrayFromImage(result.vote_map()).max() == 2


def test_coarse_scan_keeps_the_coarse_votes():
    ct = create_neck_ct((3, 3, 2.5))
    models = COARSE_MODEL, replace(COARSE_MODEL, refiners=(create_refiner(900),))
    coarse_votes, votes = (sitk.GetArrayFromImage(find_glands(ct, model=model).vote_map()) for model in models)
    assert votes.max() == 3
    assert np.array_equal(votes, coarse_votes)


@pytest.mark.parametrize("pixel_mm", [2, 3])
def test_replaced_gland_needs_review(pixel_mm):
    model = replace(COARSE_MODEL, refiners=(create_refiner(replacement_logit=2),))
    for gland in find_glands(create_neck_ct((pixel_mm, pixel_mm, 2.5)), model=model):
        assert (gland.status, gland.reason) == (
            "review",
            "Check this contour: it resembles muscle, scar, fat or a flap.",
        )

import io

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from contour_classifier.glands import check_contours, compare, find_glands, picture, select_worst_comparisons
from contour_classifier.glands.metrics import measure_overlap
from support.glands import create_neck_ct, create_neck_masks, create_threshold_model
from support.predictions import create_prediction, create_result

SPACING = (1.0, 2.0, 2.5)


def create_block(size=(20, 10, 8), origin=(0, 0, 0)):
    image = sitk.Image(size, sitk.sitkUInt8) + 1
    image.SetSpacing(SPACING)
    image.SetOrigin(origin)
    return image


@given(st.integers(0, 2), st.integers(0, 7))
def test_a_shifted_block_has_the_dice_and_distance_of_its_shift(axis, steps):
    overlap = measure_overlap(create_block(origin=np.eye(3)[axis] * steps * SPACING), create_block())
    assert overlap.dice == pytest.approx(1 - steps / create_block().GetSize()[axis])
    assert overlap.hausdorff_mm == pytest.approx(steps * SPACING[axis])
    assert overlap.hd95_mm == pytest.approx(overlap.hausdorff_mm)
    assert (overlap.surface_dice == 1) == (overlap.hausdorff_mm <= 3)


@given(st.integers(0, 1000))
def test_dice_agrees_with_itk_however_the_masks_are_stored(seed):
    first, second = map(sitk.GetImageFromArray, np.random.default_rng(seed).integers(0, 2, (2, 5, 6, 7), np.uint8))
    itk = sitk.LabelOverlapMeasuresImageFilter()
    itk.Execute(first, second)
    assert measure_overlap(sitk.DICOMOrient(first, "AIR"), second * 255).dice == pytest.approx(itk.GetDiceCoefficient())


def test_a_stray_voxel_moves_the_hausdorff_distance_but_not_hd95():
    stray = sitk.ConstantPad(create_block(), [0, 0, 0], [30, 0, 0])
    stray[49, 5, 4] = 1
    overlap = measure_overlap(create_block(), stray)
    assert (overlap.hausdorff_mm, overlap.hd95_mm) == (30, 0)


def test_wrong_empty_and_uncheckable_contours_are_outliers():
    result = find_glands(create_neck_ct(without=["Glnd_Submand_R"]), model=create_threshold_model())
    masks = create_neck_masks()
    existing = masks | {"Parotid_R": masks["Parotid_L"], "Glnd_Submand_L": masks["Glnd_Submand_L"] * 0}
    good, swapped, empty, removed = compare(result, existing | {"Brain": masks["Parotid_L"]})
    assert (good.outlier, swapped.outlier, empty.outlier, removed.outlier) == (False, True, True, True)
    assert good.to_dict()["dice"] > 0.9
    assert (swapped.to_dict()["dice"], swapped.to_dict()["side_swapped"]) == (0, True)
    assert empty.to_dict()["dice"] is None
    assert "removed" in removed.reason


def check_rows(rows):
    """Check contours, each given by its name, the organ that the classifier sees, and its mask."""
    classified = create_result([(name, create_prediction(organ)) for name, organ, _ in rows])
    masks = {entry.id: mask for entry, (_, _, mask) in zip(classified, rows, strict=True)}
    result = find_glands(create_neck_ct(), model=create_threshold_model(1))
    return check_contours(result, classified, lambda ids: {id: masks[id] for id in ids})


def test_contours_count_as_glands_by_geometry_or_name():
    masks = create_neck_masks()
    comparisons = check_rows(
        [
            ("ROI 7", "Parotid_R", masks["Parotid_R"]),
            ("lt smg", None, masks["Glnd_Submand_L"]),
            ("Parotid_PRV03_L", None, masks["Parotid_L"]),
            ("brain", "Brain", masks["Parotid_L"]),
            ("rt smg", "Eye_R", create_block(origin=(-20, -60, 50))),
            ("lt smg 2", "Glnd_Submand_L", masks["Glnd_Submand_L"] * 0),
        ]
    )
    assert [(each.structure_name, each.name, each.outlier) for each in comparisons] == [
        ("ROI 7", "Parotid_R", False),
        ("lt smg", "Glnd_Submand_L", False),
        ("rt smg", "Glnd_Submand_R", True),
        ("lt smg 2", "Glnd_Submand_L", True),
    ]
    assert select_worst_comparisons(comparisons)["Glnd_Submand_L"] is comparisons[-1]
    assert comparisons[0].existing_volume_cc == pytest.approx(4 / 3 * np.pi * 13 * 16 * 20 / 1000, rel=0.02)


@pytest.mark.parametrize("organ", ["Parotid_R", "Parotid_L", None])
def test_swapped_side_is_reported_whatever_the_classifier_sees(organ):
    (comparison,) = check_rows([("lt parotid", organ, create_neck_masks()["Parotid_R"])])
    assert (comparison.name, comparison.is_side_swapped, comparison.outlier) == ("Parotid_R", True, True)
    assert comparison.overlap.dice > 0.88
    assert "swapped" in comparison.reason


def test_contour_named_as_another_gland_is_an_outlier():
    (comparison,) = check_rows([("lt smg", "Parotid_L", create_neck_masks()["Parotid_L"])])
    assert (comparison.outlier, comparison.reason) == (True, "It is named as Glnd_Submand_L, but outlines Parotid_L.")


@pytest.mark.parametrize("orientation", ["LPS", "RIP"])
def test_picture_shows_the_slice_with_the_largest_difference(orientation):
    ct, mask = sitk.DICOMOrient(create_neck_ct(without=["Parotid_R"]), orientation), create_neck_masks()["Parotid_L"]
    i, j, k = mask.TransformPhysicalPointToIndex((75, 12, 31))
    mask[i - 8 : i + 6, j - 6 : j + 6, k : k + 1] = 1
    existing = {"Parotid_L": mask, "Parotid_R": mask * 0}
    content = picture.render_comparisons(ct, compare(find_glands(ct, model=create_threshold_model(1)), existing))
    pixels = np.array(Image.open(io.BytesIO(content)))
    assert pixels.shape == (256, 512)
    assert len(content) < 25_000
    existing_columns, drawn_columns = (
        np.nonzero(pixels[20:-20] == index)[1] for index in (picture.EXISTING_INDEX, picture.DRAWN_INDEX)
    )
    assert existing_columns.max() - drawn_columns.max() > 30
    assert abs(existing_columns.min() - drawn_columns.min()) < 8

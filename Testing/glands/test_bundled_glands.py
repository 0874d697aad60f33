"""The bundled networks on real scans."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from contour_classifier.cases import find_cases
from contour_classifier.glands import GLANDS, compare, find_glands, grids
from contour_classifier.glands.contours import read_contours
from contour_classifier.glands.evaluation import score_cases
from contour_classifier.glands.metrics import compute_dice
from contour_classifier.glands.model import BUNDLED_DIRECTORY, load_model
from contour_classifier.io.ct import read_ct

WHOLE_SCAN = "openkbp-009"  # a validation patient


@pytest.fixture(scope="module")
def ct(real_data):
    return read_ct(real_data / "cases" / WHOLE_SCAN / "ct.nrrd")


@pytest.fixture(scope="module")
def drawn(ct):
    return find_glands(ct).get_cropped_masks()


@pytest.fixture(scope="module")
def fine_ct(real_data):
    return read_ct(real_data / "rtstruct" / "headneck-rtog" / "CT")


@pytest.fixture(scope="module")
def fine_result(fine_ct):
    return find_glands(fine_ct)


def replace_tissue(ct, masks, mean_hu, noise_hu, dilation_count=1):
    """Return `ct` with noise in place of the soft tissue in and around `masks`."""
    hu = sitk.GetArrayFromImage(ct).astype(np.float32)
    for mask in masks:
        block = hu[grids.find_block_slices(mask, ct)]
        region = ndimage.binary_dilation(sitk.GetArrayFromImage(mask), iterations=dilation_count) & (abs(block) < 200)
        block[region] = np.random.default_rng(0).normal(mean_hu, noise_hu, region.sum())
    return grids.create_image(hu, ct)


def test_the_bundled_model_has_eleven_members_for_each_gland_and_five_refiners_in_36_mb():
    model = load_model()
    assert [*map(len, model.members.values()), len(model.refiners)] == [11, 11, 5]
    assert sum(path.stat().st_size for path in BUNDLED_DIRECTORY.iterdir()) < 36e6


def test_a_mask_a_couch_and_another_orientation_change_little(ct, drawn):
    padded = sitk.ConstantPad(ct, [8, 8, 0], [8, 14, 0], -1000)
    hu = sitk.GetArrayFromImage(padded)
    air_mm = ndimage.distance_transform_edt(hu < -500, sampling=padded.GetSpacing()[::-1])
    hu[(air_mm > 0) & (air_mm < 6)] = -450
    hu[:, -10:-4] = 150
    masks = find_glands(sitk.DICOMOrient(grids.create_image(hu, padded), "RAI")).get_cropped_masks()
    assert list(masks) == list(drawn) == list(GLANDS)
    assert min(compute_dice(masks[name], drawn[name]) for name in GLANDS) > 0.85


@pytest.mark.parametrize("part", ["chest", "upside down", "noise", "shifted like an MR"])
def test_nothing_is_invented(ct, drawn, part):
    hu = sitk.GetArrayFromImage(ct)
    below = ct.TransformPhysicalPointToIndex(grids.compute_centroid_lps_mm(drawn["Glnd_Submand_L"]) - (0, 0, 40))[2]
    changed = {
        "chest": hu[:below],
        "upside down": hu[::-1],
        "noise": np.where(hu > -500, np.random.default_rng(0).normal(30, 100, hu.shape), -1000),
        "shifted like an MR": hu.clip(-1000, 300) + 1000,
    }[part]
    assert find_glands(grids.create_image(changed, ct)).masks() == {}


@pytest.mark.parametrize("name", ["Parotid_L", "Glnd_Submand_R"])
@pytest.mark.parametrize("filling_hu", [-1000, -100, -70])
def test_a_gland_replaced_by_air_or_fat_is_not_drawn(ct, drawn, name, filling_hu):
    result = find_glands(replace_tissue(ct, [drawn[name]], filling_hu, 12))
    assert set(result.get_cropped_masks()) == set(GLANDS) - {name}


@pytest.mark.parametrize("tissue", [(55, 10, 1), (40, 0, 8), (20, 15, 4)], ids=["muscle", "no contrast", "scar"])
@pytest.mark.parametrize("names", [["Parotid_L", "Glnd_Submand_L"], list(GLANDS)], ids=["left", "both"])
def test_other_soft_tissue_in_the_position_of_a_gland_is_never_found(fine_ct, fine_result, tissue, names):
    masks = fine_result.get_cropped_masks()
    result = find_glands(replace_tissue(fine_ct, [masks[name] for name in names], *tissue))
    assert [name for name in names if result[name].status == "found"] == []


def test_a_native_resolution_ct_gets_four_glands_that_match_its_contours(real_data, fine_ct, fine_result):
    case = next(case for case in find_cases(real_data) if case.name == "pddca-0522c0002")
    comparisons = compare(fine_result, read_contours(case, GLANDS, fine_ct))
    assert len(comparisons) == 4
    assert min(each.overlap.dice for each in comparisons) > 0.8


def test_the_native_test_patients_score_as_in_the_model_card(real_data):
    cases = [case for case in find_cases(real_data) if (case.split, case.collection) == ("test", "native")]
    scores = [score for score in score_cases(cases, load_model()) if score.comparison]
    for root, min_dice in (("Parotid", 0.87), ("Glnd_Submand", 0.8)):
        assert np.mean([score.dice for score in scores if score.gland.name.startswith(root)]) >= min_dice
    statuses = list({(score.case.patient, score.gland.name): score.gland.status for score in scores}.values())
    assert "not found" not in statuses
    assert statuses.count("review") <= 6

"""Everything around the networks, on a synthetic neck with a model of thresholds."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from contour_classifier import InputError
from contour_classifier.glands import GlandWarning, Window, find_glands, grids, locate, segment_glands
from contour_classifier.glands.gland_types import PAROTID
from contour_classifier.glands.metrics import compute_dice
from support.glands import create_neck_ct, create_neck_masks, create_threshold_model, install_threshold_model

MODEL = create_threshold_model()


@pytest.fixture(scope="module")
def drawn():
    return find_glands(create_neck_ct(), model=MODEL)


def get_voxels(image):
    return sitk.GetArrayFromImage(image)


def get_statuses(result):
    return [gland.status for gland in result]


def rotate_grid(ct):
    grid = grids.create_grid(np.zeros(3), (230, 230, 190), (2, 2, 2.5))
    rotation = sitk.Euler3DTransform((0, 0, 0), 0.3, 0.0, 0.2)
    grid.SetDirection(rotation.GetMatrix())
    grid.SetOrigin(rotation.TransformPoint(grid.GetOrigin()))
    return sitk.Resample(ct, grid, sitk.Transform(), sitk.sitkLinear, -1000)


@pytest.mark.parametrize(
    "transform",
    [
        lambda ct: ct,
        lambda ct: sitk.DICOMOrient(ct, "RAI"),
        lambda ct: sitk.DICOMOrient(ct, "RPS"),
        lambda ct: sitk.DICOMOrient(ct, "PIL"),
        lambda ct: sitk.Cast(ct, sitk.sitkFloat64),
        rotate_grid,
    ],
)
def test_each_gland_is_drawn_on_the_cts_grid_however_it_is_stored(transform):
    ct = transform(create_neck_ct())
    masks = find_glands(ct, model=MODEL).masks()
    for name, truth in create_neck_masks().items():
        assert masks[name].IsSameImageGeometryAs(ct)
        assert compute_dice(masks[name], truth) > 0.88


def test_a_fine_scan_gets_an_outline_finer_than_the_networks_voxels():
    spacing = (1, 1, 2.5)
    masks = find_glands(create_neck_ct(spacing), model=MODEL, fixed_window=True).masks()
    assert min(compute_dice(masks[name], truth) for name, truth in create_neck_masks(spacing).items()) > 0.94


def test_masks_shrink_as_the_cutoff_rises_and_match_the_vote_map(drawn):
    votes = get_voxels(drawn.vote_map())
    assert votes.max() == drawn.members == 11
    sizes = []
    for cutoff in (1, 6, 11):
        union = sum(map(get_voxels, drawn.masks(cutoff).values()))
        assert np.array_equal(union, votes >= cutoff)
        sizes.append(union.sum())
    assert sizes[0] > sizes[1] > sizes[2] > 0
    assert sum(map(get_voxels, drawn.masks().values())).sum() == sizes[1]


@pytest.mark.parametrize("cutoff", [0, 12])
def test_an_impossible_cutoff_is_refused(drawn, cutoff):
    with pytest.raises(InputError, match="between 1 and 11"):
        drawn.masks(cutoff)


def test_a_removed_gland_is_left_out_with_a_warning(monkeypatch):
    install_threshold_model(monkeypatch)
    with pytest.warns(GlandWarning, match="Glnd_Submand_R .* removed"):
        masks = segment_glands(create_neck_ct(without=["Glnd_Submand_R"]))
    assert list(masks) == ["Parotid_L", "Parotid_R", "Glnd_Submand_L"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda ct: ct + 1024, "not a CT"),
        (lambda ct: ct > 0, "not a CT"),
        (lambda ct: sitk.Clamp(ct, lowerBound=-1000, upperBound=-90), "No upper neck"),
        (lambda ct: ct * 0 - 1000, "No upper neck"),
    ],
)
def test_nothing_is_drawn_without_a_neck_in_hounsfield_units(change, reason):
    result = find_glands(change(create_neck_ct()), model=MODEL)
    assert result.masks() == {}
    assert not get_voxels(result.vote_map()).any()
    assert reason in result.format_summary()


def test_peaks_on_the_wrong_sides_are_rejected():
    def swap_parotids(image):
        return MODEL.locator(image)[[1, 0, 2, 3]] * np.reshape([1, 1, 0, 0], (4, 1, 1, 1))

    assert get_statuses(find_glands(create_neck_ct(), model=replace(MODEL, locator=swap_parotids))) == ["not found"] * 4


@pytest.mark.parametrize("blank_slices", [0, 13])
def test_a_gland_that_the_scan_cuts_off_needs_review(blank_slices):
    result = find_glands(
        sitk.ConstantPad(create_neck_ct()[:, :, :-17], [0] * 3, [0, 0, blank_slices], -1000), model=MODEL
    )
    assert "cuts it off" in result["Parotid_L"].reason
    assert result["Parotid_L"].status == "review"
    assert result["Glnd_Submand_L"].status == "found"


def test_a_gland_whose_tip_is_cut_off_is_found_with_a_note():
    gland = find_glands(create_neck_ct()[:, :, :-12], model=MODEL)["Parotid_L"]
    assert (gland.status, gland.reason) == ("found", "The networks agree. The scan ends at its edge.")


def test_a_gland_that_the_field_of_view_cuts_off_needs_review():
    ct = create_neck_ct()
    heatmaps = MODEL.locator(
        locate.normalize_locator_input(
            grids.sample_hu(ct, grids.create_grid((-22, 0, 0), (188, 232, 176), [8] * 3)), MODEL.config.locator
        )
    )
    result = find_glands(ct[:-22], model=replace(MODEL, locator=lambda image: heatmaps))
    assert "cuts it off" in result["Parotid_L"].reason
    assert result["Parotid_R"].status == "found"


def test_a_scan_masked_to_its_contours_above_some_height_counts_as_cut_off():
    ct = create_neck_ct()
    hu = get_voxels(ct)
    hu[-17:][hu[-17:] < 0] = -1000
    gland = find_glands(grids.create_image(hu, ct), model=MODEL)["Parotid_L"]
    assert gland.status == "review"
    assert "cuts it off" in gland.reason


def test_a_gland_mostly_beyond_the_scans_end_is_not_called_removed():
    ct = create_neck_ct()
    ct[:, :, -27:] = -1000
    hu = grids.sample_hu(create_neck_ct(), grids.create_grid((0, 0, 0), (232, 232, 176), [8] * 3))
    heatmaps = MODEL.locator(locate.normalize_locator_input(hu, MODEL.config.locator))
    gland = find_glands(ct, model=replace(MODEL, locator=lambda image: heatmaps))["Parotid_L"]
    assert (gland.status, gland.reason) == ("not found", "The scan shows too little of its region.")


def test_members_that_disagree_are_flagged(drawn):
    member = MODEL.members[PAROTID][5]
    moved = tuple(lambda image, n=n: np.roll(member(image), 3 * (n % 3 - 1), axis=3) for n in range(11))
    gland = find_glands(create_neck_ct(), model=replace(MODEL, members=MODEL.members | {PAROTID: moved}))["Parotid_L"]
    assert (gland.status, drawn["Parotid_L"].status) == ("review", "found")
    assert "disagree" in gland.reason
    assert gland.agreement < drawn["Parotid_L"].agreement


def predict_central_ball(image):
    """A member that goes by position alone, as real ones nearly do."""
    squared = sum(np.square(np.meshgrid(*(np.linspace(-3, 3, n) for n in image.shape), indexing="ij")))
    return (squared[None] < 1).astype(np.float32)


def segment_parotids(left_hu, right_hu):
    ct, masks = create_neck_ct(), create_neck_masks()
    for name, hu in (("Parotid_L", left_hu), ("Parotid_R", right_hu)):
        ct[masks[name]] = hu
    result = find_glands(ct, model=replace(MODEL, members=MODEL.members | {PAROTID: (predict_central_ball,) * 3}))
    return result["Parotid_L"], result["Parotid_R"]


@pytest.mark.parametrize(
    ("hu", "expected", "reason"),
    [
        ((0, 20), ["found", "found"], "agree"),
        ((-60, -40), ["review", "found"], "very fatty"),
        ((55, -10), ["review", "review"], "density differs"),
        ((-65, 10), ["not found", "review"], "only fat"),
        ((-95, -75), ["review", "review"], "very fatty"),
        ((-100, -100), ["not found", "not found"], "only fat"),
    ],
)
def test_median_hu_is_compared_with_fat_and_the_opposite_side(hu, expected, reason):
    parotids = segment_parotids(*hu)
    assert get_statuses(parotids) == expected
    assert reason in parotids[0].reason


@pytest.mark.parametrize(("core", "halo", "status"), [(1, 0.1, "review"), (0.75, 0, "not found")])
def test_peak_probability_decides_detection_and_low_agreement_only_flags(core, halo, status):
    members = (lambda image: np.where(MODEL.members[PAROTID][5](image) > 0.5, core, halo).astype(np.float32),) * 3
    gland = find_glands(create_neck_ct(), model=replace(MODEL, members=MODEL.members | {PAROTID: members}))["Parotid_L"]
    assert gland.status == status
    assert (gland.agreement < 0.5) == bool(halo)


def test_a_parotid_needs_more_agreement_than_a_submandibular_gland():
    def predict_probability(image):
        ball = predict_central_ball(image)
        return np.maximum(ball, ball.mean() / 3)

    result = find_glands(
        create_neck_ct(), model=replace(MODEL, members=dict.fromkeys(MODEL.members, (predict_probability,) * 3))
    )
    assert [gland.agreement for gland in result] == pytest.approx([0.675] * 4, abs=0.025)
    assert get_statuses(result) == ["review", "review", "found", "found"]


def test_an_island_beside_the_gland_is_dropped():
    ct = create_neck_ct()
    i, j, k = ct.TransformPhysicalPointToIndex((30, 40, 45))
    ct[i - 2 : i + 3, j - 2 : j + 3, k - 2 : k + 3] = 110
    assert find_glands(ct, model=MODEL).vote_map()[i, j, k] == 0


def test_the_base_windows_and_normalization_are_the_papers():
    assert np.allclose(Window(50, 250).normalize_hu(np.array([-1000, -75, 50, 3000])), np.array([0, 0, 0.5, 1]) - 0.375)
    fixed = find_glands(create_neck_ct(), model=MODEL, fixed_window=True)
    assert [str(gland.window) for gland in fixed] == ["-190 to 310 HU"] * 2 + ["-75 to 175 HU"] * 2


@pytest.mark.parametrize(
    ("hu", "window"), [(0, "-190 to 310"), (30, "-175 to 325"), (-40, "-210 to 290"), (200, "-165 to 335")]
)
def test_the_window_follows_the_glands_own_hu_within_limits(hu, window):
    assert str(segment_parotids(hu, hu)[0].window) == f"{window} HU"


@pytest.mark.parametrize(
    ("name", "best_contrast", "width_hu"),
    [("Glnd_Submand_L", 1, 175), ("Glnd_Submand_L", 0, 350), ("Parotid_L", 0, 700), ("Parotid_L", 1, 500)],
)
def test_window_width_maximizes_confidence_but_never_narrows_for_a_parotid(name, best_contrast, width_hu):
    def predict_probability(image):
        gland = image == image.max()
        uncertainty = abs(np.ptp(image[image.shape[0] // 2, 8:-8]) - best_contrast)
        return gland[None] * np.float32(1 - 0.3 * uncertainty)

    model = replace(MODEL, members=dict.fromkeys(MODEL.members, (predict_probability,) * 3))
    assert find_glands(create_neck_ct(), model=model)[name].window.width_hu == width_hu


def test_progress_rises_to_one_and_can_cancel():
    fractions = []
    find_glands(create_neck_ct(), model=MODEL, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        find_glands(create_neck_ct(), model=MODEL, progress=lambda fraction: 1 / 0)


def create_ct_with_spacing(spacing_mm):
    ct = create_neck_ct()
    ct.SetSpacing([spacing_mm] * 3)
    return ct


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (lambda: "ct.nrrd", "SimpleITK image"),
        (lambda: create_neck_ct()[:, :, 3], "three-dimensional"),
        (lambda: sitk.Compose([create_neck_ct()] * 3), "one number"),
        (lambda: sitk.Image([9] * 3, sitk.sitkComplexFloat32), "one number"),
        (lambda: create_ct_with_spacing(2000), "larger than any"),
        (lambda: create_ct_with_spacing(0.002), "spacing is in mm"),
    ],
)
def test_what_cannot_be_a_scan_is_refused(image, message):
    with pytest.raises(InputError, match=message):
        find_glands(image(), model=MODEL)

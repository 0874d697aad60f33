"""The coarse members' input for a coarse scan and for a fine one."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.glands import GLANDS, Window, grids
from contour_classifier.glands.config import ModelConfig
from contour_classifier.glands.crop import create_crop

CONFIG = ModelConfig(spacing_mm=(4.0, 4.0, 2.5), resolution_mm=(2.0, 2.0, 2.5))


@given(
    st.sampled_from(list(GLANDS)),
    st.sampled_from(["LPS", "RAI", "PIL"]),
    st.floats(3.5, 5.3),
    st.floats(2.2, 3.3),
    st.tuples(*[st.floats(-8, 8)] * 3),
)
def test_a_scan_of_about_the_members_voxel_size_is_never_interpolated(name, orientation, pixel_mm, slice_mm, center):
    grid = grids.create_grid(np.zeros(3), [160] * 3, (pixel_mm, pixel_mm, slice_mm))
    ct = grids.create_image(100.0 * np.random.default_rng(0).integers(0, 2, grid.GetSize()[::-1]), grid)
    crop = create_crop(sitk.DICOMOrient(ct, orientation), name, np.array(center), CONFIG)
    assert set(crop.hu.round(2).ravel()) == {0, 100}
    assert (
        np.abs(grids.compute_corners_lps_mm(crop.grid).mean(axis=0) - center).max()
        <= max(pixel_mm, slice_mm) / 2 + 1e-6
    )


@pytest.mark.parametrize("name", ["Parotid_L", "Parotid_R"])
def test_members_see_different_voxels_of_a_fine_scan_and_their_probabilities_line_up(name):
    grid = grids.create_grid(np.zeros(3), [120] * 3, (1, 1, 2.5))
    points = grids.transform_indices_to_lps_mm(grid, np.moveaxis(np.indices(grid.GetSize()[::-1]), 0, -1))
    ct = grids.create_image(100 * np.exp(-np.square(points - (7, -5, 0)).sum(axis=-1) / 150), grid)
    inputs = []

    def record_input(image):
        inputs.append(image)
        return image[None] - image.min()

    crop = create_crop(ct, name, np.zeros(3), CONFIG)
    probabilities = crop.predict_probabilities([record_input] * 4, Window(50, 100))
    assert len({image.tobytes() for image in inputs}) == 4
    assert inputs[0].shape == (36, 24, 24)
    assert np.abs(probabilities - crop.hu / 100).max() < 0.02
    assert grids.compute_centroid_lps_mm(grids.create_image(probabilities[0], crop.grid)) == pytest.approx(
        [7, -5, 0], abs=0.5
    )

"""A synthetic neck, and a gland model of plain thresholds that can segment it."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from contour_classifier.glands import GLANDS, grids
from contour_classifier.glands.config import ModelConfig
from contour_classifier.glands.model import GlandModel

# The center in LPS mm and the radii. The sides differ, so that a swap shows.
SHAPES = {
    "Parotid_L": ((52, 12, 22), (15, 18, 22)),
    "Parotid_R": ((-50, 8, 18), (13, 16, 20)),
    "Glnd_Submand_L": ((28, -26, -24), (11, 12, 15)),
    "Glnd_Submand_R": ((-26, -28, -22), (10, 11, 14)),
}
FAT_HU, GLAND_HU = -90, 110


def create_neck_masks(spacing_mm=(2, 2, 2.5), without=()):
    grid, points = _create_grid(spacing_mm)
    return {
        name: grids.create_image((np.square((points - center) / radii).sum(axis=-1) <= 1).astype(np.uint8), grid)
        for name, (center, radii) in SHAPES.items()
        if name not in without
    }


def create_neck_ct(spacing_mm=(2, 2, 2.5), without=()):
    """A column of fat in air, with four bright glands."""
    grid, points = _create_grid(spacing_mm)
    hu = np.where(np.hypot(points[..., 0], points[..., 1]) < 88, FAT_HU, -1000).astype(np.int16)
    for mask in create_neck_masks(spacing_mm, without).values():
        hu[sitk.GetArrayViewFromImage(mask) > 0] = GLAND_HU
    return grids.create_image(hu, grid)


def create_threshold_model(member_count=11):
    """Each member has a slightly different threshold. The locator expects the glands of `create_neck_ct`."""
    ensemble = tuple(_create_member(level) for level in np.linspace(0.42, 0.58, member_count))
    config = ModelConfig(spacing_mm=(3.0, 3.0, 2.5), resolution_mm=(2.0, 2.0, 2.5))
    return GlandModel(config, _predict_heatmaps, dict.fromkeys(GLANDS.values(), ensemble))


def install_threshold_model(monkeypatch, member_count=11):
    """Make `find_glands` use the threshold model in this process, whatever model directory it is given."""
    model = create_threshold_model(member_count)
    monkeypatch.setattr("contour_classifier.glands.segment.load_model", lambda directory: model)


def _create_grid(spacing_mm):
    grid = grids.create_grid(np.zeros(3), (200, 200, 140), spacing_mm)
    return grid, grids.transform_indices_to_lps_mm(grid, np.moveaxis(np.indices(grid.GetSize()[::-1]), 0, -1))


def _create_member(level):
    def predict_probability(image):
        fat = np.median(image[image > image.min()]) if np.mean(image > image.min()) > 0.5 else image.min()
        contrast = max(image.max() - fat, 0.3)
        is_central = sum(np.square(np.meshgrid(*(np.linspace(-1, 1, n) for n in image.shape), indexing="ij"))) < 1
        return (np.clip(0.45 + 2 * ((image - fat) / contrast - level), 0, 1) * is_central)[None]

    return predict_probability


def _predict_heatmaps(image):
    heatmaps = np.zeros((len(GLANDS), *image.shape), np.float32)
    if image.max() > 0.45:
        offsets_mm = 8 * (np.moveaxis(np.indices(image.shape), 0, -1) - ndimage.center_of_mass(image > 0.2))[..., ::-1]
        for heatmap, name in zip(heatmaps, GLANDS, strict=True):
            heatmap[:] = np.exp(-np.square(offsets_mm - SHAPES[name][0]).sum(axis=-1) / 200)
    return heatmaps

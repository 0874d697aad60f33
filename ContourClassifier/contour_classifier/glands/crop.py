"""The coarse stage: the CT around one gland, the members' probabilities on it, and the choice of its window."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import SimpleITK as sitk

from . import grids
from .config import ModelConfig
from .ensemble import compute_agreement, compute_median_hu, remove_islands
from .gland_types import GLANDS, Window, is_right
from .model import GlandModel, Network

INTERLEAVING_THRESHOLD = 0.67  # of the members' voxel size: a finer scan has more detail than one sampling of it
PHASES = ((0, 0), (1, 1), (0, 1), (1, 0))
LANCZOS_LOBES = 3
MAX_RECENTERING_MM = 15.0
MAX_HU_DEVIATION = 50  # beyond it, the first pass may have found fat or air, which a shifted window would disguise


@dataclass(frozen=True)
class Crop:
    """The input of the coarse members. A right gland is mirrored.

    An interleaved crop is twice as fine in plane as the members' voxels. Each member then receives every other row and
    column, starting from its own phase, so the ensemble covers them all at no extra cost.
    """

    name: str
    grid: sitk.Image
    hu: np.ndarray
    is_interleaved: bool = False
    _cache: dict[tuple[Network, int, Window], np.ndarray] = field(default_factory=dict, repr=False)

    def predict_probabilities(self, members: Sequence[Network], window: Window) -> np.ndarray:
        """The probabilities (members, z, y, x) on `grid`. Each member runs once for each window."""
        cache_keys = [(member, member_index, window) for member_index, member in enumerate(members)]
        for key in cache_keys:
            if key not in self._cache:
                self._cache[key] = self._run_member(*key)
        return np.stack([self._cache[key] for key in cache_keys])

    def _run_member(self, member: Network, member_index: int, window: Window) -> np.ndarray:
        if not self.is_interleaved:
            return member(window.normalize_hu(self.hu))[0]
        row, column = PHASES[member_index % len(PHASES)]
        output = member(window.normalize_hu(self.hu[:, row::2, column::2]))[0]
        rows, columns = (
            _create_upsampling_matrix(output.shape[1], row),
            _create_upsampling_matrix(output.shape[2], column),
        )
        return (rows @ output @ columns.T).clip(0, 1)


def create_centered_crop(ct: sitk.Image, name: str, center_lps_mm: np.ndarray, model: GlandModel) -> Crop:
    """The crop around the gland that a first pass finds near `center_lps_mm`."""
    config, gland_config = model.config, model.config.get_gland_config(GLANDS[name])
    size = grids.compute_grid_size(gland_config.crop_mm, config.spacing_mm)
    extent_mm = grids.SCAN_VOXEL_RANGE[1] * (size * config.spacing_mm) + 2 * MAX_RECENTERING_MM
    region = grids.crop_to_grid(ct, grids.create_grid(center_lps_mm, extent_mm, config.spacing_mm))
    region = grids.blur_image(region, config.resolution_mm)
    crop = create_crop(region, name, center_lps_mm, config)
    probability = crop.predict_probabilities(model.members[GLANDS[name]][:1], gland_config.base_window)[0]
    indices = np.argwhere(probability >= config.vote_probability)
    if not len(indices):
        return crop
    shift_mm = grids.transform_indices_to_lps_mm(crop.grid, indices.mean(axis=0)) - center_lps_mm
    return create_crop(region, name, center_lps_mm + shift_mm.clip(-MAX_RECENTERING_MM, MAX_RECENTERING_MM), config)


def create_crop(scan: sitk.Image, name: str, center_lps_mm: np.ndarray, config: ModelConfig) -> Crop:
    """The crop of a `scan` that was blurred to the model's resolution."""
    grid = create_member_grid(scan, name, center_lps_mm, config)
    is_fine = grids.get_patient_spacing_mm(scan)[:2].max() < INTERLEAVING_THRESHOLD * config.spacing_mm[0]
    is_interleaved = bool(config.uses_scan_voxels and is_fine)
    if is_interleaved:
        grid = sitk.Expand(grid, [2, 2, 1], sitk.sitkNearestNeighbor)
    return Crop(name, grid, grids.sample_hu(scan, grid), is_interleaved)


def create_member_grid(scan: sitk.Image, name: str, center_lps_mm: np.ndarray, config: ModelConfig) -> sitk.Image:
    crop_mm = config.get_gland_config(GLANDS[name]).crop_mm
    if not config.uses_scan_voxels:
        return grids.create_grid(center_lps_mm, crop_mm, config.spacing_mm, is_right(name))
    size, spacing_mm = (
        grids.compute_grid_size(crop_mm, config.spacing_mm),
        grids.select_spacing_mm(scan, config.spacing_mm),
    )
    return grids.create_aligned_grid(scan, center_lps_mm, size, spacing_mm, is_right(name))


def choose_window(crop: Crop, model: GlandModel) -> Window:
    """The patient-specific window, chosen without a reference contour.

    Its center moves by half of the gland's deviation from the typical HU. Its width is the candidate in which the first
    member is most confident.
    """
    config, members = model.config.get_gland_config(GLANDS[crop.name]), model.members[GLANDS[crop.name]][:1]

    def predict_probability(window: Window) -> np.ndarray:
        return remove_islands(crop.predict_probabilities(members, window), model.config.vote_probability)[0]

    base = config.base_window
    deviation_hu = compute_median_hu(crop.hu, predict_probability(base)) - config.typical_hu
    center_hu = round(base.center_hu + float(np.clip(deviation_hu, -MAX_HU_DEVIATION, MAX_HU_DEVIATION)) / 2)
    windows = [Window(center_hu, round(base.width_hu * factor)) for factor in config.window_width_factors]
    return max(windows, key=lambda window: compute_agreement(predict_probability(window)))


@cache
def _create_upsampling_matrix(sample_count: int, phase: int) -> np.ndarray:
    """The matrix that interpolates every other sample. A linear kernel would lower the agreement."""
    offsets = (np.arange(2 * sample_count)[:, None] - phase) / 2 - np.arange(sample_count)
    weights = np.sinc(offsets) * np.sinc(offsets / LANCZOS_LOBES) * (np.abs(offsets) < LANCZOS_LOBES)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

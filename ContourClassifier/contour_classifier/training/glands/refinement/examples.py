"""The refiners' examples: the CT around a gland on the scan's own voxels, its label and the coarse probability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch

from ....cases import Case
from ....glands import grids
from ....glands.contours import ContouredScan, find_removed_glands, group_by_patient, read_contoured_scans
from ....glands.crop import create_centered_crop
from ....glands.ensemble import remove_islands
from ....glands.gland_types import GLANDS, is_right
from ....glands.locate import locate_glands
from ....glands.model import GlandModel
from ....glands.refinement import find_coarse_bounds_lps_mm, is_fine_scan, sample_refiner_hu
from ....io.atomic import create_atomic_file
from ....runtime import map_in_threads
from ...device import select_device
from ..dataset import erase_traced_slices, is_visible

EXTENT_MM = (116, 128, 128)  # holds the largest patch after rotation and scaling
COARSE_MEMBER_COUNT = 2  # augmentation perturbs the coarse probability more than further members would change it
CLINICAL_SOURCES = ("openkbp",)
"""Sources with routine clinical contours. All other contours define the style that the model draws."""


@dataclass(frozen=True)
class RefinementExample:
    """One gland of one scan, centered on the coarse mask. A right gland is mirrored."""

    patient: str
    name: str
    volume: torch.Tensor
    """(3, z, y, x) in float16: HU, the fraction of observers that include the voxel, and the coarse probability."""
    spacing_mm: tuple[float, ...]
    inference_spacing_mm: tuple[float, ...]
    """The voxel size at which inference samples this scan."""
    volume_cc: float | None
    """0 for a removed gland; None for a gland without a contour."""
    is_clinical: bool
    is_fine: bool


def load_examples(cases: Sequence[Case], model: GlandModel, cache_path: Path) -> list[RefinementExample]:
    """The examples of `cases` on the training device, with the coarse probabilities of `model`."""
    if not cache_path.exists():
        removed = find_removed_glands(cases)

        def create_patient_examples(group: Sequence[Case]) -> list[RefinementExample]:
            scans = read_contoured_scans(group)
            return [each for scan in scans for each in _create_examples(scan, removed[group[0].patient], model)]

        groups = map_in_threads(create_patient_examples, group_by_patient(cases))
        with create_atomic_file(cache_path) as temporary_path:
            torch.save([_serialize_example(each) for group in groups for each in group], temporary_path)
    return [RefinementExample(*row) for row in torch.load(cache_path, select_device(), weights_only=True)]


def _serialize_example(example: RefinementExample) -> tuple:
    spacings = example.spacing_mm, example.inference_spacing_mm
    return (
        example.patient,
        example.name,
        example.volume,
        *spacings,
        example.volume_cc,
        example.is_clinical,
        example.is_fine,
    )


def _create_examples(scan: ContouredScan, removed: Sequence[str], model: GlandModel) -> Iterator[RefinementExample]:
    config, ct = model.config, erase_traced_slices(scan.ct)
    patient, is_fine = next(iter(scan.contours)).patient, is_fine_scan(ct, config.refinement)
    is_clinical = all(case.source in CLINICAL_SOURCES for case in scan.contours)
    contours = [each for case, each in scan.contours.items() if (case.source in CLINICAL_SOURCES) == is_clinical]
    centers = locate_glands(grids.downsample_image(ct, config.locator.spacing_mm), model.locator, config)
    min_spacing_mm = grids.FWHM_PER_VOXEL * np.array(config.refinement.spacing_mm)
    spacing_mm = np.maximum(grids.get_patient_spacing_mm(ct), min_spacing_mm)
    for name, gland_type in GLANDS.items():
        masks = [each[name] for each in contours if name in each]
        if masks and is_visible(masks[0], ct):
            center = centers[name] if name in centers else grids.compute_centroid_lps_mm(masks[0])
        elif not masks and name in centers and (is_fine or name in removed):
            center = centers[name]
        else:
            continue
        crop = create_centered_crop(ct, name, center, model)
        window = config.get_gland_config(gland_type).base_window
        probabilities = crop.predict_probabilities(model.members[gland_type][:COARSE_MEMBER_COUNT], window)
        coarse = remove_islands(probabilities, config.vote_probability).mean(axis=0)
        center = find_coarse_bounds_lps_mm(coarse, crop.grid).mean(axis=0)
        size = grids.compute_grid_size(EXTENT_MM, spacing_mm)
        grid = grids.create_aligned_grid(ct, center, size, spacing_mm, is_right(name))
        label = np.mean([_sample_label(mask, grid) for mask in masks] or [np.zeros(size[::-1])], axis=0)
        hu = sample_refiner_hu(ct, grid, config.refinement).clip(grids.AIR_HU, 3000)
        channels = hu, label, grids.sample_image(grids.create_image(coarse, crop.grid), grid)
        yield RefinementExample(
            patient,
            name,
            torch.from_numpy(np.stack(channels)).half(),
            tuple(spacing_mm.tolist()),
            tuple(grids.select_spacing_mm(ct, config.refinement.spacing_mm).tolist()),
            float(label.sum()) * grids.compute_voxel_cc(grid) if masks or name in removed else None,
            is_clinical,
            is_fine,
        )


def _sample_label(mask: sitk.Image, grid: sitk.Image) -> np.ndarray:
    """The fraction of each voxel of `grid` that `mask` fills."""
    padded = sitk.ConstantPad(mask, [4] * 3, [4] * 3)
    return grids.sample_image(grids.blur_image(padded, grids.FWHM_PER_VOXEL * np.array(grid.GetSpacing())), grid)

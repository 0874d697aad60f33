"""From cases to the training data of the locator and the coarse members."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ...cases import Case
from ...glands import grids
from ...glands.config import ModelConfig
from ...glands.contours import find_removed_glands, read_contours
from ...glands.gland_types import GLANDS, SUBMANDIBULAR, GlandType, is_right
from ...io.ct import read_ct
from ..progress import iterate_with_progress
from .crops import Example, create_label_sampler
from .warp import ImageSampler

MANDIBLE = "Bone_Mandible"
MIN_SLICE_TISSUE_CM2 = 60.0
MAX_ERASED_FRACTION = 0.25
NECK_EXTENT_MM = (280, 260, 260)  # kept around the glands; the rest of a fine scan would only fill the memory


@dataclass
class Scan:
    """One case with a CT."""

    patient: str
    downsampled_ct: sitk.Image
    """The whole scan at the locator's spacing."""
    neck: ImageSampler
    centers_lps_mm: dict[str, np.ndarray]
    """Gland name → its center, from its contour or estimated from the mandible."""
    examples: list[Example] = field(default_factory=list)


def read_scans(cases: Sequence[Case], config: ModelConfig) -> list[Scan]:
    """The cases that have a CT and a gland. Cases without a CT contribute the glands' offsets from the mandible."""
    removed = find_removed_glands(cases)
    offsets = defaultdict(list)
    scans = []
    for case in iterate_with_progress(cases, "Reading cases"):
        ct = read_ct(case.ct_path) if case.ct_path else None
        masks = read_contours(case, [*GLANDS, MANDIBLE], ct)
        landmarks = _compute_mandible_landmarks(masks.pop(MANDIBLE)) if MANDIBLE in masks else {}
        centers = {name: grids.compute_centroid_lps_mm(mask) for name, mask in masks.items()}
        for name in landmarks.keys() & centers.keys():
            offsets[name].append(centers[name] - landmarks[name])
        if ct is not None and masks:
            scans.append((_create_scan(case.patient, ct, masks, centers, config), landmarks))
    for scan, landmarks in scans:
        estimates = {name: landmarks[name] + np.mean(offsets[name], axis=0) for name in landmarks if offsets[name]}
        centers = scan.centers_lps_mm = estimates | scan.centers_lps_mm
        scan.examples += [
            Example(scan.patient, name, scan.neck, None, centers[name])
            for name in removed[scan.patient]
            if name in centers
        ]
    return [scan for scan, _ in scans]


def collect_examples(gland_type: GlandType, scans: Sequence[Scan]) -> list[Example]:
    return [example for scan in scans for example in scan.examples if GLANDS[example.name] is gland_type]


def estimate_typical_spacing_mm(cases: Sequence[Case]) -> tuple[float, ...]:
    """The median voxel size along the patient's x, y and z, from a sample of the scans."""
    paths = [case.ct_path for case in cases if case.ct_path]
    spacings = [grids.get_patient_spacing_mm(read_ct(path)) for path in paths[:: len(paths) // 50 + 1]]
    return tuple(np.median(spacings, axis=0).round(1).tolist())


def erase_traced_slices(ct: sitk.Image) -> sitk.Image:
    """Some data sets blank the CT outside the irradiated region except inside contours, which leaks the labels.

    Such slices hold far less tissue than any neck, on a background of exactly −1000 HU. They are erased whole.
    """
    ct = sitk.DICOMOrient(ct, "LPS")
    hu = sitk.GetArrayFromImage(ct)
    area_cm2 = (hu > -500).sum(axis=(1, 2)) * ct.GetSpacing()[0] * ct.GetSpacing()[1] / 100
    hu[(area_cm2 < MIN_SLICE_TISSUE_CM2) & ((hu == grids.AIR_HU).mean(axis=(1, 2)) > 0.5)] = grids.AIR_HU
    return grids.create_image(hu, ct)


def is_visible(mask: sitk.Image, ct: sitk.Image) -> bool:
    hu = grids.sample_hu(ct, mask)[sitk.GetArrayViewFromImage(mask) > 0]
    return bool(np.mean(hu < -800) <= MAX_ERASED_FRACTION)


def _create_scan(
    patient: str, ct: sitk.Image, masks: dict[str, sitk.Image], centers: dict[str, np.ndarray], config: ModelConfig
) -> Scan:
    ct = erase_traced_slices(ct)
    region = grids.create_grid(np.mean(list(centers.values()), axis=0), NECK_EXTENT_MM, [10] * 3)
    neck = ImageSampler(grids.blur_image(grids.crop_to_grid(ct, region), config.resolution_mm), grids.AIR_HU)
    examples = [
        Example(patient, name, neck, create_label_sampler(mask, ct, config.resolution_mm), centers[name])
        for name, mask in masks.items()
        if is_visible(mask, ct)
    ]
    return Scan(patient, grids.downsample_image(ct, config.locator.spacing_mm), neck, centers, examples)


def _compute_mandible_landmarks(mandible: sitk.Image) -> dict[str, np.ndarray]:
    """Submandibular gland name → the centroid of the half of the mandible on its side."""
    points = grids.transform_indices_to_lps_mm(mandible, np.argwhere(sitk.GetArrayViewFromImage(mandible)))
    is_right_half = points[:, 0] < points[:, 0].mean()
    names = (name for name, gland_type in GLANDS.items() if gland_type is SUBMANDIBULAR)
    return {name: points[is_right_half == is_right(name)].mean(axis=0) for name in names}

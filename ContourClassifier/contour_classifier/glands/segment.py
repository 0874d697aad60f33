"""From a CT to its glands: locate, choose a window, predict, vote, assess."""

import warnings
from os import PathLike

import numpy as np
import SimpleITK as sitk

from ..anatomy.organs import swap_side
from ..errors import InputError
from ..io.ct import check_orientation
from ..progress import Progress, ignore_progress
from ..runtime import map_in_threads
from . import grids
from .crop import choose_window, create_centered_crop
from .ensemble import count_votes, get_majority_count
from .gland_types import GLANDS, Window
from .locate import is_in_hounsfield_units, locate_glands
from .measurements import Measurements, measure_prediction
from .model import GlandModel, load_model
from .prediction import predict_gland
from .quality_control import assess_prediction
from .result import Gland, GlandResult, GlandWarning

MAX_SCAN_M3 = 2.0  # a whole body on a wide-bore scanner takes 1.3
MIN_VOXEL_MM3 = 0.015  # photon-counting CT reaches 0.02

NOT_CT_REASON = "The image is not a CT in Hounsfield units; it may be an MR."
NO_NECK_REASON = "No upper neck is in view, or the image's orientation is wrong."
NOT_LOCATED_REASON = "Its region is outside the scan or cannot be recognised."


def segment_glands(
    ct_image: sitk.Image, *, cutoff: int | None = None, model: str | PathLike[str] | None = None
) -> dict[str, sitk.Image]:
    """Segment the parotid and submandibular glands of a CT.

    Each gland that is not found or needs review raises a `GlandWarning` with the reason. `find_glands` returns the same
    and more as data.

    Args:
        ct_image: A CT in Hounsfield units, in any orientation.
        cutoff: The votes that a voxel needs; by default a majority.
        model: A directory that `train glands` wrote; by default the bundled model.

    Returns:
        TG-263 name → mask on the grid of `ct_image`, without the glands that were not found.

    Example:
        >>> air = sitk.Image(64, 64, 64, sitk.sitkInt16) - 1000
        >>> with warnings.catch_warnings(record=True, action="always") as caught:
        ...     segment_glands(air)
        {}
        >>> print(caught[0].message)
        Parotid_L (not found): No upper neck is in view, or the image's orientation is wrong.
    """
    result = find_glands(ct_image, model=model)
    for gland in result:
        if gland.status != "found":
            warnings.warn(f"{gland.name} ({gland.status}): {gland.reason}", GlandWarning, stacklevel=2)
    return result.masks(cutoff)


def find_glands(
    ct_image: sitk.Image,
    *,
    model: str | PathLike[str] | GlandModel | None = None,
    fixed_window: bool = False,
    progress: Progress = ignore_progress,
) -> GlandResult:
    """Segment the glands of a CT, and return the status, reason, votes, predicted Dice and window of each.

    Args:
        ct_image: A CT in Hounsfield units, in any orientation.
        model: A directory that `train glands` wrote, or an opened model; by default the bundled model.
        fixed_window: Use the model's base windows instead of patient-specific ones.
        progress: Called with the fraction of the work that is done.

    Raises:
        InputError: `ct_image` is not a scalar 3D image of a plausible size, or was read from a file
            without orientation.

    Example:
        >>> result = find_glands(sitk.Image(64, 64, 64, sitk.sitkInt16) - 1000)
        >>> result["Parotid_L"].status, result.masks(cutoff=9)
        ('not found', {})
    """
    _validate_image(ct_image)
    gland_model = model if isinstance(model, GlandModel) else load_model(model)
    config = gland_model.config
    downsampled_ct = grids.downsample_image(ct_image, config.locator.spacing_mm)
    is_ct = is_in_hounsfield_units(downsampled_ct)
    centers = locate_glands(downsampled_ct, gland_model.locator, config) if is_ct else {}

    def segment_gland(name: str) -> tuple[Window, sitk.Image, Measurements]:
        crop = create_centered_crop(ct_image, name, centers[name], gland_model)
        window = config.get_gland_config(GLANDS[name]).base_window if fixed_window else choose_window(crop, gland_model)
        prediction = predict_gland(ct_image, crop, window, gland_model)
        votes = count_votes(prediction.probabilities, prediction.grid, ct_image, config.vote_probability)
        majority_mask = votes >= get_majority_count(len(prediction.probabilities))
        return window, votes, measure_prediction(prediction, majority_mask, ct_image)

    outputs = dict(zip(centers, map_in_threads(segment_gland, centers, progress), strict=True))
    missing_reason = NOT_LOCATED_REASON if centers else NO_NECK_REASON if is_ct else NOT_CT_REASON
    glands = {name: Gland(name, "not found", missing_reason) for name in GLANDS}
    for name, (window, votes, measurements) in outputs.items():
        opposite = outputs[swap_side(name)][2] if swap_side(name) in outputs else None
        status, reason, predicted_dice = assess_prediction(name, measurements, opposite, config)
        kept_votes = None if status == "not found" else votes
        glands[name] = Gland(name, status, reason, predicted_dice, window, measurements, kept_votes)
    progress(1.0)
    return GlandResult(glands, gland_model.member_count, ct_image.GetSize(), ct_image[:1, :1, :1])


def _validate_image(ct: sitk.Image) -> None:
    if not isinstance(ct, sitk.Image):
        raise InputError("The CT must be a SimpleITK image; contour_classifier.io.ct.read_ct reads one from a path.")
    is_scalar = ct.GetNumberOfComponentsPerPixel() == 1 and "complex" not in ct.GetPixelIDTypeAsString()
    if ct.GetDimension() != 3 or not is_scalar or not ct.GetNumberOfPixels():
        raise InputError("The CT must be a three-dimensional image with one number in each voxel.")
    check_orientation(ct)
    extent_m = np.ptp(grids.compute_corners_lps_mm(ct), axis=0) / 1000
    if not np.prod(extent_m + 0.05) <= MAX_SCAN_M3:
        raise InputError("The image is larger than any CT of a patient; check its voxel spacing.")
    if grids.compute_voxel_cc(ct) * 1000 < MIN_VOXEL_MM3:
        raise InputError("The image's voxels are finer than any planning CT's; check that its spacing is in mm.")

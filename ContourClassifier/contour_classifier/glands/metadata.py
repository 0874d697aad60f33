"""The stored keys of `glands.json`, and the migration of its earlier formats."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from .config import GlandConfig, LocatorConfig, ModelConfig, RefinementConfig, Thresholds, TissueConfig
from .gland_types import GLAND_TYPES, Window

FORMAT_VERSION = 4
METADATA_FILE_NAME = "glands.json"


def serialize_config(config: ModelConfig) -> dict[str, Any]:
    locator, refinement = config.locator, config.refinement
    return {
        "format_version": FORMAT_VERSION,
        "resolution_mm": config.resolution_mm,
        "spacing_mm": config.spacing_mm,
        "uses_scan_voxels": config.uses_scan_voxels,
        "vote_probability": config.vote_probability,
        "localization": {"spacing_mm": locator.spacing_mm, "hu_range": locator.hu_range, "min_peak": locator.min_peak},
        "refinement": {
            "spacing_mm": refinement.spacing_mm,
            "margin_mm": refinement.margin_mm,
            "min_crop_mm": refinement.min_crop_mm,
            "max_pixel_mm": refinement.max_pixel_mm,
        },
        "tissue": {"fine": config.tissue.fine_coefficients, "coarse": config.tissue.coarse_coefficients},
        "glands": {each.root: _serialize_gland_config(config.get_gland_config(each)) for each in GLAND_TYPES},
    }


def parse_config(metadata: Mapping[str, Any]) -> ModelConfig:
    """The configuration in `metadata`, which has the current format."""
    locator, refinement = metadata["localization"], metadata["refinement"]
    parotid, submandibular = (_parse_gland_config(metadata["glands"][each.root]) for each in GLAND_TYPES)
    return ModelConfig(
        tuple(metadata["spacing_mm"]),
        tuple(metadata["resolution_mm"]),
        parotid,
        submandibular,
        LocatorConfig(locator["spacing_mm"], tuple(locator["hu_range"]), locator["min_peak"]),
        RefinementConfig(
            tuple(refinement["spacing_mm"]),
            refinement["margin_mm"],
            refinement["min_crop_mm"],
            refinement["max_pixel_mm"],
        ),
        metadata["vote_probability"],
        metadata["uses_scan_voxels"],
        TissueConfig(*(metadata["tissue"][key] and tuple(metadata["tissue"][key]) for key in ("fine", "coarse"))),
    )


def migrate_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """`metadata` in the current format.

    Format 3 has no tissue classifier. Formats 1 and 2 have no refiners either, and were used with the defaults of
    `ModelConfig`. The members of format 1 were trained on interpolated voxels.
    """
    version = metadata["format_version"]
    if version > FORMAT_VERSION:
        raise InputError("This gland model was written by a later release; update ContourClassifier to use it.")
    if version == FORMAT_VERSION:
        return metadata
    if version == 3:
        return metadata | {"format_version": FORMAT_VERSION, "tissue": {"fine": None, "coarse": None}}
    config = ModelConfig(metadata["spacing_mm"], metadata["resolution_mm"])
    return metadata | serialize_config(replace(config, uses_scan_voxels=version == 2)) | {"refiners": []}


def _serialize_gland_config(config: GlandConfig) -> dict[str, Any]:
    return {
        "crop_mm": config.crop_mm,
        "base_window": {"center_hu": config.base_window.center_hu, "width_hu": config.base_window.width_hu},
        "typical_hu": config.typical_hu,
        "window_width_factors": config.window_width_factors,
        "confident_locator_peak": config.confident_locator_peak,
        "coarse_thresholds": _serialize_thresholds(config.coarse_thresholds),
        "refined_thresholds": _serialize_thresholds(config.refined_thresholds),
    }


def _parse_gland_config(stored: Mapping[str, Any]) -> GlandConfig:
    return GlandConfig(
        tuple(stored["crop_mm"]),
        Window(stored["base_window"]["center_hu"], stored["base_window"]["width_hu"]),
        stored["typical_hu"],
        tuple(stored["window_width_factors"]),
        stored["confident_locator_peak"],
        _parse_thresholds(stored["coarse_thresholds"]),
        _parse_thresholds(stored["refined_thresholds"]),
    )


def _serialize_thresholds(thresholds: Thresholds) -> dict[str, Any]:
    return {
        "min_peak_probability": thresholds.min_peak_probability,
        "min_agreement": thresholds.min_agreement,
        "dice_coefficients": thresholds.dice_coefficients,
        "min_predicted_dice": thresholds.min_predicted_dice,
        "max_replacement_probability": thresholds.max_replacement_probability,
    }


def _parse_thresholds(stored: Mapping[str, Any]) -> Thresholds:
    return Thresholds(
        stored["min_peak_probability"],
        stored["min_agreement"],
        stored["dice_coefficients"] and tuple(stored["dice_coefficients"]),
        stored["min_predicted_dice"],
        stored["max_replacement_probability"],
    )

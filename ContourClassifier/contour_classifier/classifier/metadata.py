"""The description of a trained classifier, and its stored form, `model.json`. All stored keys are in this module."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..anatomy.organs import ORGAN_TABLE, OTHER, Landmark
from ..errors import InputError
from ..geometry.frames import DEFAULT_FRAMES, ReferenceFrame
from ..geometry.window import DEFAULT_WINDOW, SliceWindow

FORMAT_VERSION = 3
METADATA_FILE_NAME = "model.json"
FORMAT_1_DEFAULTS_PATH = Path(__file__).with_name("format_1_defaults.json")


@dataclass(frozen=True)
class OrganCalibration:
    """The calibration of one class."""

    rename_threshold: float = 0.95
    """The confidence from which geometry alone may rename."""
    max_volume_cc: float = math.inf
    """A larger structure is never this organ. 0 marks an organ without training examples."""
    bias: float = 0.0
    """Added to the log probability."""


@dataclass(frozen=True)
class Calibration:
    """The weights and thresholds that turn network outputs into decisions. The defaults apply before calibration."""

    set_weight: float = 1.0
    vote_weight: float = 0.0
    vote_floor: float = 0.02
    """Added to the mean slice probabilities, so that slices can lower a class's probability but not exclude it."""
    anchor_threshold: float = 0.8
    """The probability from which a structure helps to position the reference frame."""
    plausible_threshold: float = 0.2
    """The plausibility from which a name may confirm an organ."""
    excluded_threshold: float = 0.01
    """The plausibility below which a structure cannot be an organ."""
    named_other_weight: float = 0.1
    """The factor on the odds of "no organ" in the plausibility, which presumes that a name states an organ."""
    selection_other_weight: float = 1.0
    """The factor on the odds of "no organ" when a structure's class is selected. It changes no confidence."""
    max_cord_diameter_mm: float = 12.0
    """A spinal contour up to this median diameter is too narrow for a canal."""
    min_canal_diameter_mm: float = 21.0
    """A spinal contour from this median diameter is too wide for a cord."""
    organs: Mapping[str, OrganCalibration] = field(default_factory=dict)

    def get_organ(self, name: str) -> OrganCalibration:
        return self.organs.get(name, _DEFAULT_ORGAN_CALIBRATION)


_DEFAULT_ORGAN_CALIBRATION = OrganCalibration()

# Stored key → field.
_CALIBRATION_KEYS = {
    "set_weight": "set_weight",
    "vote_weight": "vote_weight",
    "vote_floor": "vote_floor",
    "anchor_threshold": "anchor_threshold",
    "plausible_threshold": "plausible_threshold",
    "excluded_threshold": "excluded_threshold",
    "named_other_weight": "named_other_weight",
    "selection_other_weight": "selection_other_weight",
    "max_cord_diameter_mm": "max_cord_diameter_mm",
    "min_canal_diameter_mm": "min_canal_diameter_mm",
}
_ORGAN_KEYS = {"rename_threshold": "rename_threshold", "max_volume_cc": "max_volume_cc", "bias": "bias"}


@dataclass(frozen=True, eq=False)
class ModelMetadata:
    """Everything about a model but its weights. The defaults are those that training writes into a new model."""

    classes: tuple[str, ...]
    """The organs in the order of the networks' outputs, then `OTHER`."""
    calibration: Calibration = field(default_factory=Calibration)
    frames: tuple[ReferenceFrame, ...] = tuple(DEFAULT_FRAMES.values())
    window: SliceWindow = DEFAULT_WINDOW
    neighbor_count: int = 24
    """Each structure is related to this many nearest structures, so that the cost is linear in the set's size."""
    network_checksums: Mapping[str, str] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)
    """Settings and patient counts, for readers of the file; no result depends on them."""


def serialize_metadata(metadata: ModelMetadata) -> bytes:
    calibration = metadata.calibration
    document = {
        "format_version": FORMAT_VERSION,
        "classes": metadata.classes,
        "preprocessing": {
            "window_pixel_edges_mm": metadata.window.pixel_edges_mm.tolist(),
            "neighbor_offset_mm": metadata.window.neighbor_offset_mm,
            "neighbor_count": metadata.neighbor_count,
        },
        "reference_frames": [_serialize_frame(frame) for frame in metadata.frames],
        "calibration": {
            **{key: getattr(calibration, name) for key, name in _CALIBRATION_KEYS.items()},
            "organs": {
                organ: {key: getattr(values, name) for key, name in _ORGAN_KEYS.items()}
                for organ, values in calibration.organs.items()
            },
        },
        "sha256": metadata.network_checksums,
        "training": metadata.training,
    }
    return json.dumps(document, indent=1).encode() + b"\n"


def parse_metadata(content: bytes) -> ModelMetadata:
    """Parse a `model.json` of any released format. Raise ValueError, KeyError or TypeError if it is malformed."""
    document = json.loads(content)
    if document["format_version"] == 1:
        document = _migrate_format_1(document)
    if document["format_version"] in (1, 2):
        document["calibration"]["selection_other_weight"] = 1
    elif document["format_version"] != FORMAT_VERSION:
        raise InputError("This model was written by a newer release of ContourClassifier; please upgrade.")
    *organs, last_class = classes = tuple(document["classes"])
    if unknown := [organ for organ in organs if organ not in ORGAN_TABLE]:
        raise InputError(f"{METADATA_FILE_NAME} lists the class {unknown[0]!r}, which this release does not know.")
    if last_class != OTHER or len(set(organs)) < len(organs):
        raise InputError(f"The classes in {METADATA_FILE_NAME} must be distinct organs followed by {OTHER!r}.")
    preprocessing, calibration = document["preprocessing"], document["calibration"]
    return ModelMetadata(
        classes=classes,
        calibration=Calibration(
            **{name: float(calibration[key]) for key, name in _CALIBRATION_KEYS.items()},
            organs={
                organ: OrganCalibration(**{name: float(values[key]) for key, name in _ORGAN_KEYS.items()})
                for organ, values in dict(calibration["organs"]).items()
            },
        ),
        frames=tuple(_parse_frame(frame) for frame in document["reference_frames"]),
        window=SliceWindow(
            np.array(preprocessing["window_pixel_edges_mm"], np.float32), float(preprocessing["neighbor_offset_mm"])
        ),
        neighbor_count=int(preprocessing["neighbor_count"]),
        network_checksums=document["sha256"],
        training=document["training"],
    )


def _migrate_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Complete a format 1 document with the frame, preprocessing and thresholds that format 1 implies."""
    defaults = json.loads(FORMAT_1_DEFAULTS_PATH.read_bytes())
    stored = document["calibration"]
    organs = {
        organ: {"rename_threshold": stored["sure_from"], "max_volume_cc": volume_cc, "bias": 0}
        for organ, volume_cc in zip(document["classes"][:-1], stored["largest_cc"], strict=True)
    }
    calibration = {"set_weight": stored["set_weight"], "vote_weight": stored["vote_weight"], "organs": organs}
    return document | defaults | {"calibration": defaults["calibration"] | calibration}


def _serialize_frame(frame: ReferenceFrame) -> dict[str, Any]:
    return {
        "name": frame.name,
        "origin_lps_mm": frame.origin_lps_mm,
        "unit_mm": frame.unit_mm,
        "scale_organ": frame.scale_organ,
        "selecting_organs": sorted(frame.selecting_organs),
        "preferred_anchors": frame.preferred_anchors,
        "default_anchor_kind": frame.default_anchor_kind,
        "landmarks": {
            organ: {"point": mark.point, "position_lps_mm": mark.position_lps_mm, "spread_mm": mark.spread_mm}
            for organ, mark in frame.landmarks.items()
        },
    }


def _parse_frame(stored: dict[str, Any]) -> ReferenceFrame:
    return ReferenceFrame(
        name=stored["name"],
        origin_lps_mm=tuple(stored["origin_lps_mm"]),
        unit_mm=tuple(stored["unit_mm"]),
        landmarks={
            organ: Landmark(tuple(mark["position_lps_mm"]), tuple(mark["spread_mm"]), mark["point"])
            for organ, mark in dict(stored["landmarks"]).items()
        },
        selecting_organs=frozenset(stored["selecting_organs"]),
        default_anchor_kind=stored["default_anchor_kind"],
        preferred_anchors={kind: tuple(organs) for kind, organs in dict(stored["preferred_anchors"]).items()},
        scale_organ=stored["scale_organ"],
    )

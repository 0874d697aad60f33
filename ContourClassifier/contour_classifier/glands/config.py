"""The preprocessing and thresholds that belong to one set of gland weights."""

from dataclasses import dataclass

from .gland_types import PAROTID, SUBMANDIBULAR, GlandType, Window


@dataclass(frozen=True)
class Thresholds:
    """The limits that decide the status of one gland type, for the output of one stage."""

    min_peak_probability: float
    """A gland with a lower `Measurements.peak_probability` is not found."""
    min_agreement: float = 0.0
    """A lower agreement needs review. Calibration replaces it with `min_predicted_dice`."""
    dice_coefficients: tuple[float, ...] | None = None
    """The linear map from `Measurements.dice_features` to the predicted Dice. None if it was not calibrated."""
    min_predicted_dice: float = 0.0
    max_replacement_probability: float = 0.5


@dataclass(frozen=True)
class GlandConfig:
    """The settings for one gland type."""

    crop_mm: tuple[float, ...]
    """The extent of the coarse members' input, along x, y and z."""
    base_window: Window
    typical_hu: float
    window_width_factors: tuple[float, ...]
    """The candidates for the patient-specific width, as multiples of the base window's."""
    confident_locator_peak: float
    """The heatmap value that a pair of peaks, starting with this type, needs to establish a neck."""
    coarse_thresholds: Thresholds
    refined_thresholds: Thresholds = Thresholds(min_peak_probability=0.25)


@dataclass(frozen=True)
class LocatorConfig:
    spacing_mm: float = 8.0
    hu_range: tuple[float, ...] = (-400.0, 600.0)
    """At `spacing_mm`, a thermoplastic mask or a hollow couch averages below this range."""
    min_peak: float = 0.05
    """A weaker peak is ignored even in a neck that two confident peaks establish."""


@dataclass(frozen=True)
class RefinementConfig:
    spacing_mm: tuple[float, ...] = (1.25, 1.25, 2.5)
    margin_mm: float = 10.0
    """Added around the coarse mask, on every side."""
    min_crop_mm: float = 60.0
    max_pixel_mm: float = 2.0
    """A scan with larger pixels has no further detail, and keeps the coarse members' contours."""


@dataclass(frozen=True)
class TissueConfig:
    """The coefficients of `tissue.compute_tissue_terms`, for fine and for coarse scans. None if not fitted."""

    fine_coefficients: tuple[float, ...] | None = None
    coarse_coefficients: tuple[float, ...] | None = None

    def get_coefficients(self, is_fine: bool) -> tuple[float, ...] | None:
        return self.fine_coefficients if is_fine else self.coarse_coefficients


@dataclass(frozen=True)
class ModelConfig:
    spacing_mm: tuple[float, ...]
    """The voxel size of the coarse members."""
    resolution_mm: tuple[float, ...]
    """The finest detail in the coarse members' training data. Finer scans are blurred to it."""
    # A narrower window makes the members more confident about a parotid, but less accurate.
    parotid: GlandConfig = GlandConfig((84, 93, 90), Window(60, 500), 0, (1, 1.4), 0.5, Thresholds(0.95, 0.7))
    submandibular: GlandConfig = GlandConfig(
        (72, 72, 70), Window(50, 250), 45, (1, 0.7, 1.4), 0.6, Thresholds(0.95, 0.65)
    )
    locator: LocatorConfig = LocatorConfig()
    refinement: RefinementConfig = RefinementConfig()
    vote_probability: float = 0.45
    """The probability from which a member votes for a voxel. With uncertain outlines, Dice peaks just below 0.5."""
    uses_scan_voxels: bool = True
    """Whether the coarse members were trained on the scans' own voxels rather than on interpolated ones."""
    tissue: TissueConfig = TissueConfig()

    def get_gland_config(self, gland_type: GlandType) -> GlandConfig:
        return {PAROTID: self.parotid, SUBMANDIBULAR: self.submandibular}[gland_type]

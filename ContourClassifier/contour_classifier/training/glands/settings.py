"""The options of a training run, and their stored keys."""

from dataclasses import dataclass
from typing import Literal

Augmentation = Literal["none", "traditional", "domain", "full"]
LossName = Literal["sdc", "sdc-0.5", "sdc-0.05", "sdc-hd"]


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    step_multiplier: float = 1.0
    member_count: int = 11
    augmentation: Augmentation = "full"
    """For the coarse members, like `loss` and `spacing_mm`."""
    loss: LossName = "sdc"
    max_patient_count: int | None = None
    spacing_mm: float | None = None
    """The voxel size in plane; by default it follows the scans."""
    refiner_count: int = 5
    """Each refiner is trained without one fold of the patients. With 0, the model has no refinement stage."""
    time_limit_minutes: float | None = None
    """For the training of each network."""

    def to_dict(self) -> dict[str, object]:
        return {
            "seed": self.seed,
            "effort": self.step_multiplier,
            "members": self.member_count,
            "augmentation": self.augmentation,
            "loss": self.loss,
            "patients": self.max_patient_count,
            "spacing_mm": self.spacing_mm,
            "refiners": self.refiner_count,
            "time_limit_minutes": self.time_limit_minutes,
        }

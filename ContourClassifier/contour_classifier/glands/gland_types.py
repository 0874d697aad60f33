"""The two types of salivary gland, and the HU window through which a network receives the CT."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Window:
    """A range of Hounsfield units."""

    center_hu: float
    width_hu: float

    def normalize_hu(self, hu: np.ndarray) -> np.ndarray:
        """The preprocessing of van Rooij et al.: clip to the window, scale to a range of 1, subtract the mean."""
        scaled = np.clip((hu - np.float32(self.center_hu)) / np.float32(self.width_hu), -0.5, 0.5)
        return scaled - scaled.mean()

    def __str__(self) -> str:
        return f"{self.center_hu - self.width_hu / 2:.0f} to {self.center_hu + self.width_hu / 2:.0f} HU"


@dataclass(frozen=True)
class GlandType:
    """The anatomy that a left and a right gland have in common."""

    root: str
    """The TG-263 name without its side."""
    typical_volume_cc: tuple[float, float]


PAROTID = GlandType("Parotid", (10, 60))
SUBMANDIBULAR = GlandType("Glnd_Submand", (3.5, 18))
GLAND_TYPES = (PAROTID, SUBMANDIBULAR)
GLANDS = {f"{gland_type.root}_{side}": gland_type for gland_type in GLAND_TYPES for side in "LR"}
"""TG-263 name → type."""


def is_right(name: str) -> bool:
    return name.endswith("_R")

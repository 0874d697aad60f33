"""Parotid and submandibular glands, drawn from a planning CT and compared with existing contours."""

from .comparison import Comparison, check_contours, compare, select_worst_comparisons
from .gland_types import GLANDS, Window
from .model import compute_model_checksum
from .result import Gland, GlandResult, GlandWarning
from .segment import find_glands, segment_glands

__all__ = [
    "GLANDS",
    "Comparison",
    "Gland",
    "GlandResult",
    "GlandWarning",
    "Window",
    "check_contours",
    "compare",
    "compute_model_checksum",
    "find_glands",
    "segment_glands",
    "select_worst_comparisons",
]

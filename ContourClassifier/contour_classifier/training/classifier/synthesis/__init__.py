"""Synthetic structure sets, composed from real patients' contours and from templates of adult anatomy."""

from .patient import Patient, create_patient
from .sample import TrainingSample, create_real_sample, generate_synthetic_sample
from .sites import SITES, TRUNK_SITES

__all__ = [
    "SITES",
    "TRUNK_SITES",
    "Patient",
    "TrainingSample",
    "create_patient",
    "create_real_sample",
    "generate_synthetic_sample",
]

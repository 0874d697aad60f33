"""Fitting the tissue classifier to real glands, and to simulated tissue in their position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from ....glands.config import ModelConfig, TissueConfig
from ....glands.gland_types import GLANDS, PAROTID
from ....glands.refinement import WIDE_WINDOW_UNIT_HU
from ....glands.tissue import compute_tissue_terms
from .augmentation import AugmentationConfig, create_augmented_batch
from .examples import RefinementExample

FINE_SAMPLE_COUNT, COARSE_SAMPLE_COUNT = 1400, 700
MIN_SAMPLE_COUNT = 200  # with fewer, the classifier for that kind of scan is not fitted
PATCH_SIZE = (48, 56, 28)
RIDGE_PENALTY = 4.0
AUGMENTATION = AugmentationConfig(
    geometry_strength=0.3,
    intensity_strength=0.3,
    axial_probability=0.8,
    replacement_probability=0.6,
    removal_probability=0,
    paste_probability=0,
    truncation_probability=0,
    coarse_dropout_probability=0,
)


@dataclass(frozen=True)
class TissueSample:
    patient: str
    is_fine: bool
    terms: np.ndarray
    is_replaced: bool


def generate_tissue_samples(
    examples: Sequence[RefinementExample], config: ModelConfig, count_multiplier: float, seed: int
) -> list[TissueSample]:
    """Samples from fine and from coarse scans, with both gland types in turn."""
    rng, samples = np.random.default_rng(seed), []
    torch.manual_seed(seed)
    for is_fine, count in ((True, FINE_SAMPLE_COUNT), (False, COARSE_SAMPLE_COUNT)):
        candidates = [example for example in examples if example.is_fine == is_fine and example.volume_cc]
        types = dict.fromkeys(GLANDS[example.name] for example in candidates)
        groups = [[example for example in candidates if GLANDS[example.name] is each] for each in types]
        for index in range(round(count * count_multiplier) if groups else 0):
            group = groups[index % len(groups)]
            example = group[rng.integers(len(group))]
            batch = create_augmented_batch([example], [], PATCH_SIZE, config, AUGMENTATION, rng)
            hu = WIDE_WINDOW_UNIT_HU * batch.image[0, 1].cpu().numpy()
            probability = (batch.label + batch.coarse_logit.sigmoid())[0, 0].cpu().numpy()
            terms = compute_tissue_terms(hu, probability, GLANDS[example.name] is PAROTID)
            samples.append(TissueSample(example.patient, is_fine, terms, bool(batch.is_replaced)))
    return samples


def fit_tissue_config(samples: Sequence[TissueSample], left_out_patients: Collection[str] = ()) -> TissueConfig:
    """A logistic regression for fine scans and one for coarse scans."""
    samples = [sample for sample in samples if sample.patient not in left_out_patients]
    return TissueConfig(*(_fit_coefficients([s for s in samples if s.is_fine == flag]) for flag in (True, False)))


def _fit_coefficients(samples: Sequence[TissueSample]) -> tuple[float, ...] | None:
    if len(samples) < MIN_SAMPLE_COUNT:
        return None
    terms, labels = np.array([each.terms for each in samples]), np.array([each.is_replaced for each in samples])

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = terms @ coefficients
        loss = np.logaddexp(0, logits).sum() - labels @ logits + RIDGE_PENALTY / 2 * coefficients @ coefficients
        return loss, terms.T @ (expit(logits) - labels) + RIDGE_PENALTY * coefficients

    solution = minimize(compute_loss_and_gradient, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B")
    return tuple(solution.x.round(4).tolist())

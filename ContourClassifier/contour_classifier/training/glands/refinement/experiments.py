"""The experiments of van Rooij et al. that need the refiners: HU windows, and curated against clinical contours."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from torch import nn

from ....glands.config import ModelConfig
from ....glands.gland_types import GLAND_TYPES, GLANDS, PAROTID, Window
from ..stages import Stage, StageRunner
from .examples import RefinementExample
from .task import RefinerConfig, create_refiner_task, is_primary, score_examples

WINDOWS = [Window(*pair) for pair in product((-20, 60, 140), (150, 300, 600))]
RIDGE_PENALTY = 10.0
CURATION_STEP_COUNT, CURATION_FOLD_COUNT = 300, 2


def compare_windows(
    examples: Sequence[RefinementExample],
    refiners: Sequence[nn.Module],
    folds: Sequence[Collection[str]],
    model_config: ModelConfig,
    config: RefinerConfig,
) -> Iterator[tuple[str, float]]:
    """Out-of-fold Dice of the refiners with the base window, the best of `WINDOWS`, and a learned choice.

    The learned choice is a ridge regression from the gland's HU statistics to the Dice gain of each window, fitted to
    the other folds.
    """
    for gland_type in GLAND_TYPES:
        groups = [
            [e for e in examples if e.patient in fold and is_primary(e) and GLANDS[e.name] is gland_type]
            for fold in folds
        ]
        fold_indices = np.repeat(np.arange(len(folds)), list(map(len, groups)))
        if len(set(fold_indices)) < 2:
            continue
        dices = np.transpose(
            [
                np.concatenate(
                    [score_examples(*pair, model_config, config, window) for pair in zip(refiners, groups, strict=True)]
                )
                for window in (None, *WINDOWS)
            ]
        )
        features = np.array([_compute_hu_statistics(example) for group in groups for example in group])
        features = np.c_[np.ones(len(features)), (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)]
        choices = np.zeros(len(dices), int)
        for index in set(fold_indices):
            inputs, gains = features[fold_indices != index], (dices - dices[:, :1])[fold_indices != index]
            weights = np.linalg.solve(inputs.T @ inputs + RIDGE_PENALTY * np.eye(inputs.shape[1]), inputs.T @ gains)
            choices[fold_indices == index] = (features[fold_indices == index] @ weights).argmax(axis=1)
        yield f"{gland_type.root}, window fixed", float(dices[:, 0].mean())
        yield f"{gland_type.root}, window learned", float(dices[np.arange(len(dices)), choices].mean())
        yield f"{gland_type.root}, window oracle", float(dices.max(axis=1).mean())


def compare_contour_styles(
    examples: Sequence[RefinementExample], model_config: ModelConfig, config: RefinerConfig, runner: StageRunner
) -> Iterator[tuple[str, float]]:
    """Cross-validated parotid Dice for each pair of training and test style, on the scans that have both styles.

    The networks receive no coarse probability, since the coarse members were trained on these contours.
    """
    parotids = [e for e in examples if GLANDS[e.name] is PAROTID and e.volume_cc and not e.is_fine]
    clinical, curated = ({(e.patient, e.name) for e in parotids if e.is_clinical == flag} for flag in (True, False))
    paired = [example for example in parotids if (example.patient, example.name) in clinical & curated]
    patients = sorted({example.patient for example in paired})
    if len(patients) < CURATION_FOLD_COUNT:
        return
    styles = {
        style: [
            _remove_coarse_probability(example) for example in paired if example.is_clinical == (style == "clinical")
        ]
        for style in ("clinical", "curated")
    }
    folds = [patients[index::CURATION_FOLD_COUNT] for index in range(CURATION_FOLD_COUNT)]
    stages = {
        (style, index): Stage(
            f"experiment-{style}-{index + 1}",
            create_refiner_task([e for e in styles[style] if e.patient not in fold], [], model_config, config),
            CURATION_STEP_COUNT,
        )
        for style, (index, fold) in product(styles, enumerate(folds))
    }
    networks = dict(zip(stages, runner.train_stages(*stages.values()), strict=True))
    for training_style, test_style in product(styles, repeat=2):
        dices = [
            score_examples(
                networks[training_style, index],
                [e for e in styles[test_style] if e.patient in fold],
                model_config,
                config,
            )
            for index, fold in enumerate(folds)
        ]
        yield f"Parotid, trained on {training_style}, tested on {test_style}", float(np.concatenate(dices).mean())


def _remove_coarse_probability(example: RefinementExample) -> RefinementExample:
    volume = example.volume.clone()
    volume[2].zero_()
    return replace(example, volume=volume, is_clinical=False)


def _compute_hu_statistics(example: RefinementExample) -> list[float]:
    """The quartiles of the HU inside the coarse mask, and of the soft tissue in its fringe."""
    hu, _, coarse = example.volume.float().cpu().numpy()
    regions = coarse >= coarse.max() / 2, (coarse < coarse.max() / 2) & (coarse >= coarse.max() / 50)
    return [value for region in regions for value in np.quantile(hu[region].clip(-200, 200), (0.25, 0.5, 0.75))]

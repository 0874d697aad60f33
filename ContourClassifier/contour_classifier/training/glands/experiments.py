"""Cross-validation of the coarse submandibular members, and the training experiments of van Rooij et al."""

from collections.abc import Iterator

import numpy as np

from ...cases import create_folds
from ...glands.evaluation import Score, score_cases
from ...glands.gland_types import GLANDS, PAROTID, SUBMANDIBULAR
from ...glands.metrics import compute_array_dice
from ...glands.model import GlandModel
from .crops import CropGenerator
from .dataset import collect_examples
from .refinement.experiments import compare_contour_styles, compare_windows
from .run import TrainingRun
from .stages import Stage, wrap_network

EXPERIMENT_STEP_COUNT = 400
FOLD_MEMBER_COUNT = 3

# Title → augmentation, loss and the maximum number of training patients.
EXPERIMENTS = {
    "base": ("none", "sdc", None),
    "patients 10": ("none", "sdc", 10),
    "patients 40": ("none", "sdc", 40),
    "augmentation traditional": ("traditional", "sdc", None),
    "augmentation domain": ("domain", "sdc", None),
    "loss sdc-0.5": ("none", "sdc-0.5", None),
    "loss sdc-0.05": ("none", "sdc-0.05", None),
    "loss sdc-hd": ("none", "sdc-hd", None),
}


def cross_validate_submandibular(run: TrainingRun, fold_count: int) -> Iterator[Score]:
    """Submandibular scores, each from a small coarse ensemble whose teachers and members left out the patient.

    The folds share the locator and the parotid members, which are not trained on submandibular outlines.
    """
    pipeline = run.coarse_pipeline
    patients = {example.patient for example in collect_examples(SUBMANDIBULAR, pipeline.training + pipeline.validation)}
    cases = [case for case in run.cases if case.patient in patients]
    names = [name for name, gland_type in GLANDS.items() if gland_type is SUBMANDIBULAR]
    for number, fold in enumerate(create_folds(cases, fold_count), 1):
        ensembles = {
            PAROTID: pipeline.train_parotid_members(FOLD_MEMBER_COUNT),
            SUBMANDIBULAR: pipeline.train_submandibular_members(
                FOLD_MEMBER_COUNT, f"fold-{number}-of-{fold_count}", fold
            ),
        }
        members = {gland_type: tuple(map(wrap_network, networks)) for gland_type, networks in ensembles.items()}
        model = GlandModel(pipeline.config, wrap_network(pipeline.locator), members)
        yield from score_cases([c for c in cases if c.patient in fold], model, names=names, compare_windows=True)


def run_experiments(run: TrainingRun) -> Iterator[tuple[str, float]]:
    """Title and Dice of each experiment. With a base model, those that train coarse members are omitted."""
    if not run.base_directory:
        yield from _run_coarse_experiments(run)
    if run.refiners:
        configs = run.coarse_model.config, run.refiner_config
        yield from compare_contour_styles(run.examples, *configs, run.runner)
        yield from compare_windows(run.examples, run.refiners, run.folds, *configs)


def _run_coarse_experiments(run: TrainingRun) -> Iterator[tuple[str, float]]:
    """The validation Dice of one briefly trained parotid network for each of `EXPERIMENTS`.

    As in the paper, it is measured on crops around the known gland.
    """
    pipeline = run.coarse_pipeline
    examples, validation = (collect_examples(PAROTID, scans) for scans in (pipeline.training, pipeline.validation))
    patients = np.random.default_rng(run.runner.settings.seed).permutation(sorted({each.patient for each in examples}))
    for title, (augmentation, loss, patient_count) in EXPERIMENTS.items():
        generator = CropGenerator(PAROTID, pipeline.config, augmentation, loss)
        task = generator.create_task(
            [each for each in examples if each.patient in patients[:patient_count]], validation
        )
        stage = Stage(f"experiment-{title.replace(' ', '-')}", task, EXPERIMENT_STEP_COUNT)
        network = wrap_network(*run.runner.train_stages(stage))
        pairs = map(generator.create_validation_crop, validation)
        dices = [compute_array_dice(network(image[0].numpy()) >= 0.5, label.numpy() >= 0.5) for image, label in pairs]
        yield f"Parotid, {title}", float(np.mean(dices))

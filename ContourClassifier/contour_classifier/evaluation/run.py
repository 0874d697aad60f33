"""Running the trials on cases that a model was not trained on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

import numpy as np

from ..anatomy.organs import ORGAN_TABLE
from ..cases import Case
from ..classifier.model import load_model
from ..errors import InputError
from . import robustness
from .labeled_set import LabeledSet, read_labeled_set
from .scores import Outcome
from .spellings import Spellings, evaluate_correct_names, evaluate_exchanged_names

WHOLE_SETS = "whole sets"
SUBSETS = "4 to 8 structures, no brain"
STAGE_PREFIX = "stage: "
CORRECT_NAMES = "Correct clinic spellings renamed by default"
EXCHANGED_NAMES = "Exchanged names reported as conflicts"


@dataclass
class GroupResults:
    """The results of the cases of one body region and collection, by trial."""

    outcomes: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    checks: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    patients: dict[str | None, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By true organ."""
    errors: list[tuple[str, Outcome]] = field(default_factory=list)
    """The case's name and the outcome, for each misclassified structure of the whole sets."""


def select_test_cases(cases: Sequence[Case], model_directory: Path | None) -> Sequence[tuple[Case, Path | None]]:
    """Pair the test split with `model_directory`, or all `cases` if there is no test split."""
    return [(case, model_directory) for case in [case for case in cases if case.split == "test"] or cases]


def select_left_out_cases(cases: Sequence[Case], work_directory: Path) -> Sequence[tuple[Case, Path | None]]:
    """Pair each case with the model of the cross-validation fold that left its patient out."""
    model_directories = {
        patient: directory
        for directory in work_directory.glob("fold-*/model")
        for patient in load_model(directory).metadata.training.get("left_out_patients", ())
    }
    pairs = [(case, model_directories[case.patient]) for case in cases if case.patient in model_directories]
    if not pairs:
        raise InputError(f"{work_directory.name} holds no model of a fold that left out a patient of these cases.")
    return sorted(pairs, key=lambda pair: pair[1])


def evaluate_cases(
    pairs: Iterable[tuple[Case, Path | None]], spellings: Spellings, *, include_robustness: bool = False
) -> dict[str, GroupResults]:
    """Run the trials on each case with its model directory, and return the results by group title."""
    groups: dict[str, GroupResults] = defaultdict(GroupResults)
    for case, model_directory in pairs:
        labeled = read_labeled_set(case, load_model(model_directory))
        if not labeled.structures:
            continue
        # Seeded by the case, so that its results do not depend on which other cases are evaluated.
        rng = np.random.default_rng(crc32(case.name.encode()))
        group = groups[_get_group_title(case, labeled)]
        for organ in labeled.true_organs:
            group.patients[organ].add(case.patient)
        predictions = labeled.predict_organs()
        outcomes = labeled.classify_without_names(predictions)
        group.outcomes[WHOLE_SETS] += outcomes
        group.errors += [(case.name, outcome) for outcome in outcomes if not outcome.is_correct]
        group.checks[CORRECT_NAMES] += evaluate_correct_names(labeled, predictions, spellings, rng)
        group.checks[EXCHANGED_NAMES] += evaluate_exchanged_names(labeled, predictions, spellings, rng)
        if include_robustness and len(outcomes) > 1:
            _add_robustness_trials(group, labeled, rng)
    return dict(sorted(groups.items()))


def _add_robustness_trials(group: GroupResults, labeled: LabeledSet, rng: np.random.Generator) -> None:
    group.outcomes[SUBSETS] += robustness.evaluate_subsets(labeled, rng)
    group.outcomes["each structure alone"] += robustness.evaluate_single_structures(labeled)
    group.outcomes["smooth larynx and esophagus"] += robustness.evaluate_smoothed_organs(labeled)
    for stage, outcomes in robustness.evaluate_stages(labeled).items():
        group.outcomes[STAGE_PREFIX + stage] += outcomes
    group.checks["Sets unchanged when an organ loses a slice"] += robustness.evaluate_missing_slices(labeled, rng)


def _get_group_title(case: Case, labeled: LabeledSet) -> str:
    regions = [ORGAN_TABLE[organ].region for organ in labeled.true_organs if organ]
    if "head" in regions or not {"thorax", "abdomen", "pelvis"} & set(regions) or "Larynx" in labeled.true_organs:
        title = "Head and neck"
    else:
        title = "Trunk" if len(labeled.structures) > 1 else "Single trunk organs"
    return f"{title}, collection {case.collection}" if case.collection else title

"""The bundled classifier on real test data, against the targets and the figures of the model card."""

import numpy as np
import pytest

from contour_classifier.cases import find_cases
from contour_classifier.classifier.model import load_model
from contour_classifier.evaluation.exported_sets import evaluate_exported_sets
from contour_classifier.evaluation.labeled_set import read_labeled_set
from contour_classifier.evaluation.robustness import evaluate_subsets
from contour_classifier.evaluation.run import CORRECT_NAMES, EXCHANGED_NAMES, WHOLE_SETS, evaluate_cases
from contour_classifier.evaluation.scores import Proportion, score_outcomes
from contour_classifier.evaluation.spellings import load_spellings


def find_test_cases(real_data, collection):
    return [case for case in find_cases(real_data) if (case.split, case.collection) == ("test", collection)]


def evaluate_collection(real_data, collection):
    pairs = [(case, None) for case in find_test_cases(real_data, collection)]
    (results,) = evaluate_cases(pairs, load_spellings(real_data)).values()
    return results


@pytest.fixture(scope="module")
def head_and_neck(real_data):
    return evaluate_collection(real_data, "")


def test_head_and_neck_scores_with_hidden_names(head_and_neck):
    scores = score_outcomes(head_and_neck.outcomes[WHOLE_SETS])
    assert scores.accuracy.value >= 0.995
    assert scores.mean_per_class >= 0.99
    assert scores.false_organs.value <= 0.02
    assert scores.wrong_renames.value <= 0.001
    assert scores.coverage.value >= 0.95


def test_correct_names_are_renamed_and_exchanged_names_are_conflicts(head_and_neck):
    assert Proportion.from_flags(head_and_neck.checks[CORRECT_NAMES]).value >= 0.95
    assert Proportion.from_flags(head_and_neck.checks[EXCHANGED_NAMES]).value >= 0.98


def test_small_subsets_are_seldom_wrongly_renamed(real_data):
    rng = np.random.default_rng(0)
    labeled_sets = (read_labeled_set(case, load_model()) for case in find_test_cases(real_data, ""))
    scores = score_outcomes([outcome for labeled in labeled_sets for outcome in evaluate_subsets(labeled, rng)])
    assert scores.wrong_renames.value <= 0.003


def test_no_single_prostate_is_renamed_to_another_organ(real_data):
    results = evaluate_collection(real_data, "trunk")
    scores = score_outcomes(results.outcomes[WHOLE_SETS])
    assert scores.wrong_renames == Proportion(0, 20)
    assert scores.accuracy.count >= 17
    assert sum(results.checks[CORRECT_NAMES]) >= 18


def test_no_exported_roi_is_wrongly_renamed(real_data):
    scores = evaluate_exported_sets(real_data, None)
    assert (scores.set_count, scores.wrong_renames.count, scores.wrong_renames_without_names.count) == (16, 0, 0)
    assert scores.accuracy.value >= 0.95

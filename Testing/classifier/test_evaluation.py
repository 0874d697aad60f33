import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from contour_classifier import classify
from contour_classifier.cases import Case
from contour_classifier.classifier.model import BUNDLED, load_model
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.errors import InputError
from contour_classifier.evaluation.labeled_set import create_labeled_set
from contour_classifier.evaluation.robustness import evaluate_subsets
from contour_classifier.evaluation.run import select_left_out_cases
from contour_classifier.evaluation.scores import Outcome, Proportion, create_outcomes, score_outcomes
from contour_classifier.evaluation.spellings import evaluate_correct_names, evaluate_exchanged_names, load_spellings
from contour_classifier.geometry import Structure
from contour_classifier.naming import standardize_name

ORGANS = ("Brainstem", "Eye_L", "Eye_R", "Parotid_L", "Parotid_R", "Bone_Mandible")


@pytest.fixture(scope="module")
def labeled():
    shapes = [shape for shape in create_phantom_shapes(37) if shape.organ in ORGANS]
    return create_labeled_set([(Structure(s.organ, s.organ, s.stack), s.organ) for s in shapes], load_model())


def create_entry(organ, new_name=None):
    return SimpleNamespace(organ=organ, proposed_name=new_name or organ, status="rename" if new_name else "review")


def test_scores_follow_their_definitions():
    scores = score_outcomes(
        [
            Outcome("Brain", "Brain", "Brain"),
            Outcome("Brain", "Brain"),
            Outcome("Brain", None),
            Outcome("Eye_L", "Eye_R", "Eye_R"),
            Outcome(None, "Larynx", "Larynx"),
            Outcome(None, None),
        ]
    )
    assert (scores.accuracy, scores.false_organs) == (Proportion(2, 4), Proportion(1, 2))
    assert (scores.wrong_renames, scores.coverage) == (Proportion(2, 6), Proportion(1, 4))
    assert scores.mean_per_class == pytest.approx(1 / 3)


def test_a_single_canal_is_correct_as_the_cord_but_must_not_be_renamed_so():
    scores = score_outcomes(create_outcomes([create_entry("SpinalCord", "SpinalCord")], ["SpinalCanal"]))
    assert (scores.accuracy, scores.wrong_renames) == (Proportion(1, 1), Proportion(1, 1))
    assert scores.coverage == Proportion(0, 0)


def test_cord_and_canal_in_one_set_are_distinguished():
    entries = [create_entry("SpinalCanal"), create_entry("SpinalCord")]
    scores = score_outcomes(create_outcomes(entries, ["SpinalCord", "SpinalCanal"]))
    assert (scores.accuracy, scores.coverage) == (Proportion(0, 2), Proportion(0, 2))


def test_trials_give_the_results_of_classify(labeled):
    entries = classify(replace(structure, name="") for structure in labeled.structures)
    assert labeled.classify_without_names() == create_outcomes(entries, labeled.true_organs)
    assert [p.confidence for p in labeled.predict_organs()] == pytest.approx([entry.confidence for entry in entries])


def test_subsets_have_four_to_eight_structures(labeled):
    assert 8 * 4 <= len(list(evaluate_subsets(labeled, np.random.default_rng(0)))) <= 8 * len(ORGANS)


def test_name_trials_fail_if_the_ground_truth_is_wrong(labeled, tmp_path):
    arguments = labeled.predict_organs(), load_spellings(tmp_path), np.random.default_rng(0)
    assert all(evaluate_correct_names(labeled, *arguments))
    assert list(evaluate_exchanged_names(labeled, *arguments)) == [True] * 10
    swapped = {"Parotid_L": "Parotid_R", "Parotid_R": "Parotid_L"}
    mislabeled = replace(labeled, true_organs=[swapped.get(organ, organ) for organ in labeled.true_organs])
    assert list(evaluate_correct_names(mislabeled, *arguments)).count(False) == 2
    assert not all(evaluate_exchanged_names(mislabeled, *arguments))


def test_each_organ_has_a_nonstandard_spelling_and_those_of_the_table(tmp_path):
    defaults = load_spellings(tmp_path)
    assert {organ: standardize_name(name) for organ, (name,) in defaults.items()} == {o: o for o in defaults}
    assert not any(organ in names for organ, names in defaults.items())
    (tmp_path / "names.csv").write_text("name,expected\nLeber,Liver\nLiver,Liver\nptv70,PTV_7000\n")
    assert load_spellings(tmp_path) == defaults | {"Liver": ["liver", "Leber"]}


def test_each_case_is_paired_with_the_fold_that_left_it_out(tmp_path):
    cases = [Case(patient, patient, "train", Path(), None) for patient in "abc"]
    with pytest.raises(InputError, match="holds no model of a fold"):
        select_left_out_cases(cases, tmp_path)
    for number, patient in enumerate("ba", 1):
        path = shutil.copytree(BUNDLED, tmp_path / f"fold-{number}/model") / "model.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"training": {"left_out_patients": [patient]}}))
    pairs = select_left_out_cases(cases, tmp_path)
    assert [(case.patient, directory.parent.name) for case, directory in pairs] == [("b", "fold-1"), ("a", "fold-2")]

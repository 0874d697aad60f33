"""Scoring a model on labeled cases, and calibrating thresholds from the scores."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from contour_classifier.cases import Case
from contour_classifier.glands import GLANDS, find_glands
from contour_classifier.glands.config import Thresholds
from contour_classifier.glands.evaluation import format_report, score_cases
from contour_classifier.glands.quality_control import predict_dice
from contour_classifier.io import write_masks
from contour_classifier.training.glands.calibration import fit_thresholds
from support.glands import create_neck_ct, create_neck_masks, create_threshold_model


def test_missed_gland_scores_zero_and_the_oracle_scores_best(tmp_path):
    spacing_mm = (3, 3, 2.5)
    sitk.WriteImage(create_neck_ct(spacing_mm, without=["Glnd_Submand_R"]), tmp_path / "ct.nrrd")
    write_masks(create_neck_masks(spacing_mm), tmp_path / "masks", tmp_path / "ct.nrrd")
    case = Case("a", "a", "test", tmp_path / "masks", tmp_path / "ct.nrrd")
    scores = score_cases([case], create_threshold_model(3), compare_windows=True, compare_ensembles=True)
    by_name = {score.gland.name: score for score in scores}
    assert [by_name[name].dice > 0.88 for name in GLANDS] == [True, True, True, False]
    assert by_name["Glnd_Submand_R"].dice == 0
    variants = by_name["Parotid_L"].variants
    assert variants["Window: oracle"] >= variants["Window: ours"] == variants["Cut-off 2 of 3"]
    rows = {line.split("  ")[0]: line for line in format_report(scores).splitlines()}
    assert rows["Mean Dice"].endswith(f"{by_name['Glnd_Submand_L'].dice / 2:.3f} (n = 2)")
    assert "Ensemble of 1" in rows


def test_calibration_recovers_the_dice_and_rejects_no_real_gland():
    base = find_glands(create_neck_ct(), model=create_threshold_model(1))["Parotid_L"].measurements
    rows = np.random.default_rng(0).uniform(0.6, 1, (100, 3))
    samples = [
        (replace(base, member_confidence=a, stage_dice=b, peak_probability=c), 0.1 + 0.5 * a + 0.3 * b)
        for a, b, c in rows
    ]
    defaults = Thresholds(0.95, 0.7)
    thresholds = fit_thresholds(defaults, samples)
    predicted = np.array([predict_dice(measurements, thresholds) for measurements, _ in samples])
    assert predicted == pytest.approx([dice for _, dice in samples], abs=0.005)
    assert np.mean(predicted < thresholds.min_predicted_dice) == pytest.approx(0.04, abs=0.015)
    assert 0.5 < thresholds.min_peak_probability < rows[:, 2].min()
    assert fit_thresholds(defaults, samples[:5]) == defaults

"""The refiners' examples, augmentation, loss and experiments, on a synthetic neck."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from contour_classifier.cases import Case
from contour_classifier.glands import GLANDS, find_glands, grids
from contour_classifier.io import write_masks
from contour_classifier.training.glands.refinement import augmentation, experiments, task, tissue
from contour_classifier.training.glands.refinement.examples import load_examples
from contour_classifier.training.glands.refinement.replacement import TISSUE_PROBABILITIES, simulate_replacement
from contour_classifier.training.glands.settings import Settings
from contour_classifier.training.glands.stages import StageRunner
from support.glands import GLAND_HU, create_neck_ct, create_neck_masks, create_threshold_model

MODEL = create_threshold_model(1)
SPACING_MM, PATCH_SIZE = (1.5, 1.5, 2.5), (40, 40, 24)
GEOMETRY_ONLY = augmentation.AugmentationConfig(
    intensity_strength=0, replacement_probability=0, removal_probability=0, coarse_dropout_probability=0
)

pytestmark = pytest.mark.xdist_group("refiner_training")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """One scan by two observers. The second omits the top of a parotid, and neither draws `Glnd_Submand_R`."""
    directory, masks = tmp_path_factory.mktemp("observers"), create_neck_masks(SPACING_MM, without=["Glnd_Submand_R"])
    sitk.WriteImage(create_neck_ct(SPACING_MM), directory / "ct.nrrd")
    write_masks(masks, directory / "first", directory / "ct.nrrd")
    masks["Parotid_R"][:, :, 40:] = 0
    write_masks(masks, directory / "second", directory / "ct.nrrd")
    cases = [Case(name, "a", "train", directory / name, directory / "ct.nrrd") for name in ("first", "second")]
    return list(filter(task.is_primary, load_examples(cases, MODEL, directory / "examples.cache")))


def predict_no_correction(image):
    return np.stack([np.zeros(image.shape[1:]), np.full(image.shape[1:], -9)])


def create_batch(examples, config, seed=0):
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    return augmentation.create_augmented_batch(examples, examples, PATCH_SIZE, MODEL.config, config, rng)


def test_the_tissue_classifier_separates_glands_from_simulated_tissue(examples):
    config = tissue.fit_tissue_config(tissue.generate_tissue_samples(examples, MODEL.config, 0.15, seed=0))
    assert config.coarse_coefficients is None
    model = replace(MODEL, config=replace(MODEL.config, tissue=config), refiners=(predict_no_correction,))
    ct = create_neck_ct(SPACING_MM)
    hu = sitk.GetArrayFromImage(ct).astype(np.float32)
    is_replaced = sitk.GetArrayFromImage(create_neck_masks(SPACING_MM)["Parotid_L"]) > 0
    hu[is_replaced] += np.random.default_rng(0).normal(10, 12, is_replaced.sum())
    result = find_glands(grids.create_image(hu, ct), model=model)
    assert [gland.name for gland in result if "resembles muscle" in gland.reason] == ["Parotid_L"]


def test_observers_of_one_scan_are_averaged(examples):
    assert [example.name for example in examples] == list(GLANDS)[:3]
    assert examples[0].volume_cc == pytest.approx(4 / 3 * np.pi * 15 * 18 * 22 / 1000, rel=0.02)
    assert [example.volume[1].unique().tolist() for example in examples[:2]] == [[0, 1], [0, 0.5, 1]]


def test_training_and_inference_get_the_same_input(examples):
    images = []

    def record_input(image):
        images.append(image)
        return np.zeros((2, *image.shape[1:]), np.float32)

    find_glands(create_neck_ct(SPACING_MM), model=replace(MODEL, refiners=(record_input,)), fixed_window=True)
    for example in examples:
        inputs = (augmentation.create_validation_batch([example], each.shape[:0:-1], MODEL.config) for each in images)
        assert (
            min(np.abs(batch.image[0].numpy() - each).max() for batch, each in zip(inputs, images, strict=True)) < 0.02
        )


@pytest.mark.parametrize("seed", range(3))
def test_augmentation_moves_ct_label_and_coarse_probability_together(examples, seed):
    batch = create_batch(examples, replace(GEOMETRY_ONLY, paste_probability=seed / 2), seed)
    hu = 500 * batch.image[:, 1:2]
    assert hu[batch.label > 0.999].min() == pytest.approx(GLAND_HU, abs=1)
    assert batch.coarse_logit[batch.label > 0.9].median() > 0 > batch.coarse_logit[batch.label == 0].quantile(0.95)
    assert not batch.is_replaced.any()


def test_removed_gland_has_an_empty_label_and_a_replaced_gland_has_none(examples):
    removed = create_batch(examples, replace(GEOMETRY_ONLY, removal_probability=1))
    assert removed.is_replaced.all() and removed.has_label.all() and not removed.label.any()
    replaced = create_batch(examples, replace(GEOMETRY_ONLY, replacement_probability=1))
    assert replaced.is_replaced.all() and not replaced.has_label.any()


@pytest.mark.parametrize("tissue", TISSUE_PROBABILITIES)
def test_simulated_tissue_fills_the_gland(examples, tissue):
    torch.manual_seed(0)
    hu, label, _ = examples[0].volume.float()
    simulated = simulate_replacement(hu, label, SPACING_MM, tissue, np.random.default_rng(0))
    assert (simulated[label == 1] != GLAND_HU).float().mean() > 0.9
    assert (simulated[label == 1].median() < -50) == (tissue == "fat") or tissue in ("flap", "graft")


@pytest.mark.parametrize(
    ("is_clinical", "expected_outputs"), [(False, [True, True, False]), (True, [False, True, True])]
)
def test_each_contour_style_trains_only_its_own_output(examples, is_clinical, expected_outputs):
    batch = create_batch([replace(examples[0], is_clinical=is_clinical)], GEOMETRY_ONLY)
    outputs = torch.zeros(1, 3, *PATCH_SIZE[::-1], requires_grad=True)
    loss = task.compute_refiner_loss(outputs, batch)
    loss.backward()
    assert outputs.grad.flatten(2).any(dim=2)[0].tolist() == expected_outputs
    correction = batch.label.logit(1e-4) - batch.coarse_logit
    assert task.compute_refiner_loss(torch.cat([correction, 0 * correction - 9, correction], dim=1), batch) < loss / 2


def test_learned_window_follows_the_oracle_on_other_patients(examples, monkeypatch):
    """Dark glands score best in the first window and bright ones in the last."""

    def score_examples(network, group, model_config, config, window):
        best_windows = [experiments.WINDOWS[0 if example.volume_cc < 2 else -1] for example in group]
        return np.array([0.8 + 0.1 * (window == best) for best in best_windows])

    monkeypatch.setattr(experiments, "score_examples", score_examples)
    monkeypatch.setattr(experiments, "_compute_hu_statistics", lambda example: [example.volume_cc])
    cohort = [replace(examples[0], patient=patient, volume_cc=cc) for patient in "ab" for cc in (1, 3)]
    dices = dict(experiments.compare_windows(cohort, [None] * 2, ["a", "b"], MODEL.config, task.RefinerConfig()))
    assert list(dices.values()) == pytest.approx([0.8, 0.9, 0.9])


def test_contour_styles_are_compared_on_left_out_patients(examples, tmp_path, monkeypatch):
    def score_examples(training, group, *configs):
        assert not {example.patient for example in training} & {example.patient for example in group}
        return np.array([float(training[0].volume_cc == group[0].volume_cc)])

    monkeypatch.setattr(experiments, "score_examples", score_examples)
    monkeypatch.setattr(experiments, "create_refiner_task", lambda training, *arguments: training)
    monkeypatch.setattr(StageRunner, "_train_stage", lambda runner, stage: stage.task)
    cohort = [
        replace(examples[0], patient=patient, is_fine=False, is_clinical=flag, volume_cc=1 + flag)
        for patient in "ab"
        for flag in (False, True)
    ]
    rows = experiments.compare_contour_styles(
        cohort, MODEL.config, task.RefinerConfig(), StageRunner(tmp_path, Settings())
    )
    assert [dice for _, dice in rows] == [1, 0, 0, 1]

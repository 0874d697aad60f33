"""Training the gland networks, on a synthetic cohort and with one step for each stage."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from filelock import FileLock

from contour_classifier import InputError
from contour_classifier.cases import Case
from contour_classifier.glands import grids
from contour_classifier.glands.config import ModelConfig
from contour_classifier.glands.crop import create_crop
from contour_classifier.glands.gland_types import PAROTID
from contour_classifier.glands.metadata import METADATA_FILE_NAME
from contour_classifier.glands.model import load_model
from contour_classifier.io import write_masks
from contour_classifier.training.glands import experiments, run
from contour_classifier.training.glands.crops import CropGenerator, Example
from contour_classifier.training.glands.dataset import collect_examples, erase_traced_slices
from contour_classifier.training.glands.losses import LOSSES
from contour_classifier.training.glands.refinement import task
from contour_classifier.training.glands.settings import Settings
from contour_classifier.training.glands.stages import Stage, StageRunner, TrainingTask, predict_logits, wrap_network
from contour_classifier.training.glands.warp import ImageSampler
from support.glands import SHAPES, create_neck_ct, create_neck_masks

SETTINGS = Settings(step_multiplier=0, member_count=2, spacing_mm=6, refiner_count=2)
REFINER_CONFIG = task.RefinerConfig(batch_size=4, patch_sizes=((16, 16, 8),))

pytestmark = pytest.mark.xdist_group("gland_training")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """A clinic's own files: no index, its own names, 2 mm voxels."""
    directory = tmp_path_factory.mktemp("clinic")
    ct_path = directory / "ct.nrrd"
    sitk.WriteImage(create_neck_ct(), ct_path)
    names = ["lt parotid", "rt parotid", "lt smg", "rt smg"]
    write_masks(dict(zip(names, create_neck_masks().values(), strict=True)), directory / "masks", ct_path)
    unreadable = Case("t", "t", "test", directory / "never opened", directory / "never opened.nrrd")
    return [*(Case(name, name, "train", directory / "masks", ct_path) for name in "abc"), unreadable]


@pytest.fixture(scope="module")
def finished_run(cases, tmp_path_factory):
    training_run = run.start_run(cases, tmp_path_factory.mktemp("run") / "model", SETTINGS)
    training_run.refiner_config = REFINER_CONFIG
    run.write_model(training_run)
    return training_run


@pytest.fixture
def sampled_patients(monkeypatch):
    """Stage name → the patients whose crops its training loss asked for. No network is trained."""
    patients, names = {}, []

    def record_crop(generator, example, rng):
        patients[names[-1]].add(example.patient)
        return torch.zeros(1, 4, 4, 4), torch.zeros(1, 4, 4, 4)

    def record_batch(examples, donors, *arguments, create_batch=task.create_augmented_batch):
        patients[names[-1]].update(example.patient for example in [*examples, *donors])
        return create_batch(examples, donors, *arguments)

    def sample_stage(runner, stage):
        names.append(stage.name)
        patients[stage.name] = set()
        network = stage.task.create_network().eval()
        for seed in range(4):
            stage.task.compute_batch_loss(network, np.random.default_rng(seed))
        return network

    monkeypatch.setattr(CropGenerator, "create_augmented_crop", record_crop)
    monkeypatch.setattr(task, "create_augmented_batch", record_batch)
    monkeypatch.setattr(StageRunner, "_train_stage", sample_stage)
    return patients


def test_exported_model_computes_what_torch_does(finished_run):
    model = load_model(finished_run.output_directory)
    assert (model.config.resolution_mm, model.config.spacing_mm) == ((4.2, 4.2, 1.75), (6, 6, 2.5))
    metadata = json.loads((finished_run.output_directory / METADATA_FILE_NAME).read_bytes())
    assert metadata["training_patients"] == {"Parotid": 2, "Glnd_Submand": 2}
    assert {path.suffix for path in finished_run.output_directory.iterdir()} == {".json", ".onnx", ".png"}
    image = np.random.default_rng(0).normal(0, 0.3, (4, 12, 16, 24)).astype(np.float32)
    first, second = (member(image[0]) for member in model.members[PAROTID])
    assert np.allclose(
        first, wrap_network(finished_run.coarse_pipeline.train_parotid_members(1)[0])(image[0]), rtol=0.1
    )
    assert not np.array_equal(first, second)
    expected = predict_logits(finished_run.refiners[1], torch.from_numpy(image)[None])[0, :2].detach()
    assert np.allclose(model.refiners[1](image), expected, atol=0.02)


def test_base_model_is_kept_and_calibrated_on_left_out_patients(
    cases, finished_run, tmp_path, sampled_patients, monkeypatch
):
    scored = []
    monkeypatch.setattr(run, "score_cases", lambda cases, model: scored.append({case.patient for case in cases}) or [])
    base_directory = finished_run.output_directory
    training_run = run.start_run(cases, tmp_path / "model", SETTINGS, base_directory)
    training_run.refiner_config, training_run.examples = REFINER_CONFIG, finished_run.examples
    run.write_model(training_run)
    assert list(sampled_patients) == ["refiner-01", "refiner-02"]
    assert [set("abc") - patients for patients in sampled_patients.values()] == scored
    assert sorted(patient for fold in scored for patient in fold) == list("abc")
    assert (tmp_path / "model" / "Parotid-02.onnx").read_bytes() == (base_directory / "Parotid-02.onnx").read_bytes()


def test_cross_validation_leaves_out_the_scored_patients(finished_run, sampled_patients, monkeypatch):
    monkeypatch.setattr(experiments, "score_cases", lambda cases, model, **options: [{case.patient for case in cases}])
    folds = list(experiments.cross_validate_submandibular(finished_run, 3))
    assert sorted(patient for fold in folds for patient in fold) == list("abc")
    for number, fold in enumerate(folds, 1):
        stages = [patients for name, patients in sampled_patients.items() if name.startswith(f"fold-{number}")]
        assert set.union(*stages) == set("abc") - fold - finished_run.validation_patients


def test_experiments_leave_out_the_validation_patients(finished_run, sampled_patients, monkeypatch):
    monkeypatch.setattr(experiments, "compare_windows", lambda *arguments: [])
    titles = [title for title, _ in experiments.run_experiments(finished_run)]
    assert titles == [f"Parotid, {title}" for title in experiments.EXPERIMENTS]
    assert len(finished_run.validation_patients) == 1
    assert set.union(*sampled_patients.values()) == set("abc") - finished_run.validation_patients


def test_run_refuses_other_settings_and_other_images(cases, finished_run, tmp_path):
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        run.start_run(cases, finished_run.output_directory, replace(SETTINGS, seed=1))
    sitk.WriteImage(create_neck_ct() + 1, tmp_path / "ct.nrrd")
    with pytest.raises(InputError, match="other cases"):
        run.start_run(
            [replace(cases[0], ct_path=tmp_path / "ct.nrrd"), *cases[1:]], finished_run.output_directory, SETTINGS
        )


@pytest.mark.parametrize("name", ["Parotid_L", "Parotid_R"])
@pytest.mark.parametrize("spacing_mm", [(4.5, 4.5, 3), (3, 3, 2)])
def test_training_and_inference_get_the_same_crop(name, spacing_mm):
    ct, center = create_neck_ct(spacing_mm), np.array(SHAPES[name][0], float)
    config = ModelConfig((4, 4, 2.5), (2, 2, 2.5))
    image, _ = CropGenerator(PAROTID, config).create_validation_crop(
        Example("a", name, ImageSampler(ct, -1000), None, center)
    )
    assert np.allclose(
        image[0], config.parotid.base_window.normalize_hu(create_crop(ct, name, center, config).hu), atol=1e-3
    )


@pytest.mark.parametrize("augmentation", ["none", "traditional", "domain", "full"])
def test_augmentation_moves_image_and_label_together(finished_run, augmentation):
    pipeline, rng = finished_run.coarse_pipeline, np.random.default_rng(0)
    generator = CropGenerator(PAROTID, pipeline.config, augmentation)
    pairs = [generator.create_augmented_crop(collect_examples(PAROTID, pipeline.training)[1], rng) for _ in range(8)]
    assert not torch.equal(pairs[0][1], pairs[1][1])
    for image, label in (pair for pair in pairs if pair[1].any()):
        assert image[label > 0.8].median() > image[(label > 0) & (label < 0.1)].median() + 0.1


def test_stage_locked_by_another_process_is_trained_last(tmp_path):
    foreign_lock, names = FileLock(tmp_path / "first.lock"), []

    def create_stage(name):
        def compute_batch_loss(network, rng):
            names.append(name)
            foreign_lock.release()
            return network(torch.ones(1, 1, 1, 1, 1)).float().sum()

        return Stage(name, TrainingTask(lambda: torch.nn.Conv3d(1, 1, 1), compute_batch_loss), 1)

    foreign_lock.acquire()
    first, second = StageRunner(tmp_path, SETTINGS).train_stages(create_stage("first"), create_stage("second"))
    assert names == ["second", "first"]
    (alone,) = StageRunner(tmp_path / "alone", SETTINGS).train_stages(create_stage("first"))
    assert first.weight == alone.weight != second.weight


def test_losses_follow_the_papers_formulas():
    target = torch.zeros(1, 1, 40, 40, 40)
    target[..., :20, :20, :20] = 1
    shifted = 60 * target.roll(5, dims=-1) - 30
    for name, weight in (("sdc", 1), ("sdc-0.5", 0.5), ("sdc-0.05", 0.05)):
        assert LOSSES[name](shifted, target) == pytest.approx(1 - 30 * weight / (30 * weight + 10), abs=1e-3)
    assert LOSSES["sdc-hd"](shifted, target) == pytest.approx(0.25 + 5 / (0.33 * 40 * 3**0.5), abs=1e-3)


def test_slices_in_which_a_blank_background_traces_the_contours_are_erased():
    hu = sitk.GetArrayFromImage(create_neck_ct())
    traced = hu.copy()
    traced[40:][hu[40:] < 0] = -1000
    cleaned = sitk.GetArrayFromImage(erase_traced_slices(grids.create_image(traced, create_neck_ct())))
    assert traced[40:].max() > 0
    assert cleaned[40:].max() == -1000
    assert np.array_equal(cleaned[:40], hu[:40])

import csv
import json

import pytest
from click.testing import CliRunner

import contour_classifier as cc
from contour_classifier.cli.app import app
from contour_classifier.training.classifier import workers
from contour_classifier.training.classifier.config import PAPER_VARIANTS
from contour_classifier.training.classifier.train_sets import SetSampler
from support.archives import read_contents, save_head

SHORT_OPTIONS = ("--scenes", 2, "--steps", 1, "--no-pretrained", "--workers", 1)
MODEL_FILE_NAMES = {"model.json", "slice_trunk.onnx", "slice_head.onnx", "set.onnx", "learning-curves.png"}


def run_command(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def train_model(data_directory, model_directory, *options):
    run_command(
        "train", data_directory, "-o", model_directory, *SHORT_OPTIONS, "--set-steps", 4, "--folds", 1, *options
    )


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cases")
    for case in ("Doe", "Roe", "Poe", "test/Moe"):
        save_head(directory / case / "RS.dcm")
    return directory


def test_an_interrupted_run_resumes_to_the_same_model(data_directory, tmp_path, monkeypatch):
    sample_batch, generate_sample = SetSampler.sample_batch, workers.generate_synthetic_sample
    batch_sizes, donor_counts, interrupt_index = [], [], None

    def record_batch(sampler, set_count, rng):
        if len(batch_sizes) == interrupt_index:
            raise KeyboardInterrupt
        batch_sizes.append(len((batch := sample_batch(sampler, set_count, rng)).labels))
        return batch

    def record_donors(patients, rng):
        donor_counts.append(len(patients))
        return generate_sample(patients, rng)

    monkeypatch.setattr(SetSampler, "sample_batch", record_batch)
    monkeypatch.setattr(workers, "generate_synthetic_sample", record_donors)
    train_model(data_directory, tmp_path / "expected")
    assert donor_counts == [1, 2, 2, 2]  # the first fold's left-out patient, then the others of each fold
    expected_sizes, batch_sizes[:] = batch_sizes[:], []

    interrupt_index = len(expected_sizes) - 2  # within the final model's set network
    arguments = ["train", data_directory, "-o", tmp_path / "resumed", *SHORT_OPTIONS, "--set-steps", 4, "--folds", 1]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code != 0
    assert not (tmp_path / "resumed" / "model.json").exists()
    interrupt_index, donor_counts[:], batch_sizes[:] = None, [], []
    train_model(data_directory, tmp_path / "resumed")
    assert (batch_sizes, donor_counts) == (expected_sizes[-2:], [])
    assert read_contents(tmp_path / "resumed") == read_contents(tmp_path / "expected")

    with pytest.raises(cc.InputError, match="other settings"):
        train_model(data_directory, tmp_path / "resumed", "--seed", 1)


def test_a_trained_model_is_usable_and_holds_no_patient_data(data_directory, tmp_path):
    model_directory = tmp_path / "model"
    train_model(data_directory, model_directory, "--time-limit", 600, "--folds", 3)
    assert {path.name for path in model_directory.rglob("*")} == MODEL_FILE_NAMES
    training = json.loads((model_directory / "model.json").read_bytes())["training"]
    assert (training["patients"]["training"], training["patients"]["per_organ"]["Parotid_L"]) == (3, 3)
    assert b"case-" not in (model_directory / "model.json").read_bytes()

    left_out = [
        json.loads(path.read_bytes())["training"]["left_out_patients"]
        for path in tmp_path.glob("model.work/fold-*/model/model.json")
    ]
    with (tmp_path / "model.work" / "validation.csv").open(encoding="utf-8-sig") as file:
        validated = {row["source"] for row in csv.DictReader(file) if row["real"] == "True"}
    assert (
        sorted(patient for fold in left_out for patient in fold) == sorted(validated) == ["case-1", "case-2", "case-3"]
    )

    path = data_directory / "Doe" / "RS.dcm"
    assert cc.classify(path, model=model_directory).model_checksum != cc.classify(path).model_checksum


def test_training_refuses_a_directory_with_other_files(data_directory):
    with pytest.raises(cc.InputError, match="choose a new output directory"):
        train_model(data_directory, data_directory)


def test_the_papers_variants_and_search_run(data_directory, tmp_path):
    table = run_command("train", "paper", data_directory, "-o", tmp_path / "study", *SHORT_OPTIONS)
    assert set(PAPER_VARIANTS) <= {line.split()[0] for line in table.splitlines()}
    output = run_command("train", "search", data_directory, "-o", tmp_path / "study", "--trials", 2, *SHORT_OPTIONS)
    assert "learning_rate" in output

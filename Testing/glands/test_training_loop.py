"""The training loop and resume check that the classifier and the glands share."""

import shutil

import pytest
import torch

from contour_classifier.cases import Case
from contour_classifier.errors import InputError
from contour_classifier.training.loop import has_plateaued, train_network
from contour_classifier.training.optimizer import OptimizerConfig, ScheduledOptimizer
from contour_classifier.training.resume import claim_work_directory, compute_cohort_checksum


def train_toy_network(checkpoint_path=None, interrupt_at=None, time_limit_s=None, **options):
    """Fit convolutions in channels-last format to a linear target. Returns the weights, curve and steps taken."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 3, padding=1), torch.nn.Conv2d(8, 1, 1))
    network.to(memory_format=torch.channels_last)
    steps = []

    def compute_batch_loss(rng):
        if len(steps) == interrupt_at:
            raise KeyboardInterrupt
        steps.append(len(steps))
        image = torch.randn(4, 8, 4, 4) * rng.uniform(0.9, 1.1)
        return (network(image).float() - image[:, :1]).square().mean()

    config = OptimizerConfig(48, 0.02, muon_learning_rate=0.05, time_limit_s=time_limit_s)
    curve = train_network(
        network, compute_batch_loss, config, title="toy", seed=1, checkpoint_path=checkpoint_path, **options
    )
    return torch.cat([parameter.flatten() for parameter in network.parameters()]), curve, len(steps)


def create_cohort(directory, contents):
    for index, content in enumerate(contents):
        (directory / str(index)).mkdir(parents=True)
        (directory / str(index) / "Parotid_L.nrrd").write_text(content)
    return [Case(f"case-{i}", f"case-{i}", "train", directory / str(i), None) for i in range(len(contents))]


def test_interrupted_training_resumes_to_identical_weights(tmp_path):
    expected_weights, curve, _ = train_toy_network()
    assert curve[-1].loss < 0.1 * curve[0].loss
    with pytest.raises(KeyboardInterrupt):
        train_toy_network(tmp_path / "toy.pt", interrupt_at=22)
    for expected_step_count in (28, 0):
        weights, _, step_count = train_toy_network(tmp_path / "toy.pt")
        assert step_count == expected_step_count
        assert torch.equal(weights, expected_weights)


def test_exceeded_time_limit_leaves_warmup_and_one_step_per_epoch():
    _, curve, step_count = train_toy_network(time_limit_s=1e-9)
    assert (curve[-1].step, step_count, sum(point.batch_count for point in curve)) == (48, 14, 14)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_takes_the_same_steps_as_torch(shape):
    torch.manual_seed(0)
    layer, gradient = torch.nn.Linear(*shape), torch.randn(shape[::-1])
    expected = torch.nn.Parameter(layer.weight.detach().clone())
    optimizer = ScheduledOptimizer(layer, OptimizerConfig(10, 0.0, muon_learning_rate=0.1, max_gradient_norm=1e9))
    reference = torch.optim.Muon([expected], 0.1, weight_decay=0.02)
    for step in range(3):
        expected.grad = gradient.roll(step, 0)
        optimizer.minimize_loss((layer.weight * expected.grad).sum(), step)
        reference.step()
    assert torch.allclose(layer.weight, expected, atol=0.004)


def test_early_stopping_ends_on_plateau():
    _, curve, step_count = train_toy_network(compute_validation_metric=lambda: 0.5, stop_early=True)
    assert (len(curve), step_count) == (11, 44)
    assert not has_plateaued([0.5, 0.5, 0.5, 0.5, 0.49])


def test_resume_refuses_other_cohort_of_equal_size(tmp_path):
    first = compute_cohort_checksum(create_cohort(tmp_path / "first", "ab"), include_ct=True)
    moved = compute_cohort_checksum(create_cohort(tmp_path / "moved", "ab"), include_ct=True)
    other = compute_cohort_checksum(create_cohort(tmp_path / "other", "ac"), include_ct=True)
    output_directory = tmp_path / "model"
    claim_work_directory(output_directory, first, {"seed": 0, "size": (1, 2)})
    claim_work_directory(output_directory, moved, {"seed": 0, "size": (1, 2)})
    with pytest.raises(InputError, match="other cases"):
        claim_work_directory(output_directory, other, {"seed": 0, "size": (1, 2)})
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        claim_work_directory(output_directory, first, {"seed": 1, "size": (1, 2)})


@pytest.mark.parametrize(
    ("content", "cause"), [('{"seed": 0, "format_version": 2}', "another release"), ("[", "damaged")]
)
def test_resume_refuses_unknown_state(tmp_path, content, cause):
    (claim_work_directory(tmp_path / "model", "", {}) / "settings.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        claim_work_directory(tmp_path / "model", "", {})


def test_new_run_refuses_nonempty_output_directory(tmp_path):
    shutil.copy(__file__, tmp_path)
    with pytest.raises(InputError, match="exists already"):
        claim_work_directory(tmp_path, "", {})

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import CLASSES, swap_side
from contour_classifier.classifier.metadata import ModelMetadata
from contour_classifier.classifier.relations import compute_pairwise_features
from contour_classifier.classifier.shape import compute_shape_features
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.geometry import SliceStack
from contour_classifier.training.classifier.dataset import concatenate_datasets, extract_features
from contour_classifier.training.classifier.set_network import SetEnsemble
from contour_classifier.training.classifier.subsets import PADDING, merge_single_spinal_labels, sample_subsets
from contour_classifier.training.classifier.synthesis import TrainingSample
from contour_classifier.training.classifier.train_sets import SetSampler

PHANTOM = [shape for shape in create_phantom_shapes(37) if shape.stack]
SHAPES = [compute_shape_features(shape.stack) for shape in PHANTOM]
LABELS = [shape.organ or "Other" for shape in PHANTOM]


def create_dataset(count):
    sample = TrainingSample(SHAPES[:count], LABELS[:count], [-1] * count, [-1] * count)
    return extract_features(sample, np.random.default_rng(0), 1)


@pytest.fixture(scope="module")
def sampler():
    dataset = concatenate_datasets([create_dataset(10), create_dataset(len(SHAPES))])
    return SetSampler(dataset, np.eye(len(CLASSES), dtype=np.float32)[dataset.labels], torch.device("cpu"))


@torch.no_grad()
def test_a_padded_batch_gives_the_outputs_of_inference_on_each_subset(sampler):
    torch.manual_seed(0)
    network = SetEnsemble(2).eval()
    subsets = [[1, 4, 9], list(range(2, len(SHAPES))), [7]]
    mask = np.array([np.isin(np.arange(len(SHAPES)), subset) for subset in subsets])
    batch = sampler.create_batch(np.array([0, 1, 1]), mask, np.zeros(3, bool))
    expected = []
    for subset in subsets:
        neighbors, relations = compute_pairwise_features([SHAPES[i] for i in subset], ModelMetadata.neighbor_count)
        votes = torch.eye(len(CLASSES))[[CLASSES.index(LABELS[i]) for i in subset]]
        features = torch.tensor(np.array([SHAPES[i].features for i in subset]))
        expected.append(network(features, votes, torch.tensor(relations), torch.tensor(neighbors)))
    assert torch.allclose(network(*batch[:5]), torch.cat(expected), atol=2e-3)


def test_mirroring_a_batch_equals_mirroring_the_patient(sampler):
    stacks = [shape.stack for shape in SHAPES[:10]]
    mirrored = [
        compute_shape_features(
            SliceStack(s.occupancy[..., ::-1], s.z_mm, np.array([-s.bounds_lps_mm[1, 0], s.corner_mm[1]]), s.pixel_mm)
        )
        for s in stacks
    ]
    batch = sampler.create_batch(np.array([0]), np.arange(len(SHAPES))[None] < 10, np.array([True]))
    assert batch.shapes.numpy() == pytest.approx(np.array([shape.features for shape in mirrored]), abs=1e-3)
    assert [CLASSES[label] for label in batch.labels] == [swap_side(label) for label in LABELS[:10]]
    assert batch.votes.argmax(dim=1).tolist() == batch.labels.tolist()
    # Sample points are not mirrored exactly, so only the correlation is tested; a wrong sign would make it negative.
    expected = compute_pairwise_features(mirrored, 10)[1][np.arange(10)[:, None], batch.neighbors[:, :10]]
    pairs = zip(batch.relations[:, :10].flatten(0, 1).T.numpy(), expected.reshape(100, -1).T, strict=True)
    assert min(np.corrcoef(actual, measured)[0, 1] for actual, measured in pairs) > 0.5


@given(st.integers(0, 2**31), st.integers(1, 7))
def test_a_replacement_never_occurs_with_its_organ_or_the_organs_margin(seed, size):
    labels = [*(CLASSES.index(name) for name in ("Parotid_L", "Brain", "Other", "Other", "Other")), PADDING]
    rows = (np.tile(row, (100, 1)) for row in (labels, [-1, -1, 0, -1, -1, -1], [-1, -1, -1, 0, -1, -1]))
    mask = sample_subsets(*rows, np.full(100, size), np.random.default_rng(seed))
    organ, _, margin, replacement, _, padding = mask.T
    assert not (replacement & (organ | margin)).any()
    assert not padding.any()
    assert (mask.sum(axis=1) >= min(size, 3)).all()
    assert (mask.sum(axis=1) <= size).all()
    assert size < 4 or 0 < replacement.sum() < organ.sum()


def test_only_a_canal_without_a_cord_is_relabeled():
    cord, canal = CLASSES.index("SpinalCord"), CLASSES.index("SpinalCanal")
    labels = merge_single_spinal_labels(np.array([[cord, canal]] * 2), np.array([[True, True], [False, True]]))
    assert labels[:, 1].tolist() == [canal, cord]

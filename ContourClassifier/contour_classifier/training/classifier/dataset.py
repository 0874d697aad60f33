"""Training samples reduced to the arrays that the networks read, stored in shards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...anatomy.organs import CLASSES, OTHER, swap_side
from ...classifier.anchor import AnchoredFrame, select_frame
from ...classifier.relations import compute_pairwise_features
from ...geometry.frames import DEFAULT_FRAMES
from ...geometry.window import render_slice_windows
from ...io.atomic import create_atomic_file
from .synthesis import TRUNK_SITES, TrainingSample

OTHER_INDEX = CLASSES.index(OTHER)
MIRRORED_CLASSES = [CLASSES.index(swap_side(name)) for name in CLASSES]
COORDINATE_SYSTEMS = ("any anchor", "brain", "eyes and brainstem", "image")
RANDOM_ANCHORS_PER_SAMPLE = 6
ASYMMETRIC_ORGANS = frozenset({"Heart", "A_Aorta", "Liver"})
"""A sample of the head that reaches one of these is not mirrored."""


@dataclass(frozen=True)
class FeatureDataset:
    """Flat arrays: a sample has consecutive structures, and a structure has consecutive slices."""

    sample_sizes: np.ndarray
    is_symmetric: np.ndarray
    """For each sample, whether its mirror image is normal anatomy too."""
    relations: np.ndarray
    """A row for each ordered pair of structures of each sample."""
    labels: np.ndarray
    parents: np.ndarray
    """As in `TrainingSample`: indices within the sample."""
    replaces: np.ndarray
    shape_features: np.ndarray
    centers_mm: np.ndarray
    lengths_mm: np.ndarray
    volumes_cc: np.ndarray
    transforms: np.ndarray
    """[structure, one of COORDINATE_SYSTEMS, origin or unit, axis]; NaN where no frame can be positioned."""
    frame_indices: np.ndarray
    """The index in `DEFAULT_FRAMES` of each structure's "any anchor" transform."""
    slice_counts: np.ndarray
    windows: np.ndarray
    slice_centers_mm: np.ndarray

    @property
    def first_structures(self) -> np.ndarray:
        """The index of each sample's first structure."""
        return np.cumsum(self.sample_sizes) - self.sample_sizes

    @property
    def slice_structures(self) -> np.ndarray:
        """The index of each slice's structure."""
        return np.repeat(np.arange(len(self.labels)), self.slice_counts)

    @property
    def is_part_of_organ(self) -> np.ndarray:
        """For each structure, whether it was cut out of an organ."""
        parents = self.parents + np.repeat(self.first_structures, self.sample_sizes)
        is_smaller = self.volumes_cc < self.volumes_cc[parents]
        return (self.parents >= 0) & (self.labels != self.labels[parents]) & is_smaller

    def average_per_structure(self, slice_values: np.ndarray) -> np.ndarray:
        starts = np.cumsum(self.slice_counts) - self.slice_counts
        return np.add.reduceat(slice_values, starts) / self.slice_counts[:, None].astype(np.float32)


# Stored key → field.
_SHARD_KEYS = {
    "sample_sizes": "sample_sizes",
    "is_symmetric": "is_symmetric",
    "relations": "relations",
    "labels": "labels",
    "parents": "parents",
    "replaces": "replaces",
    "shape_features": "shape_features",
    "centers_mm": "centers_mm",
    "lengths_mm": "lengths_mm",
    "volumes_cc": "volumes_cc",
    "transforms": "transforms",
    "frame_indices": "frame_indices",
    "slice_counts": "slice_counts",
    "windows": "windows",
    "slice_centers_mm": "slice_centers_mm",
}


def write_shard(path: Path, dataset: FeatureDataset) -> None:
    with create_atomic_file(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, **{key: getattr(dataset, name) for key, name in _SHARD_KEYS.items()})


def read_shards(paths: Iterable[Path]) -> FeatureDataset:
    shards = []
    for path in paths:
        with np.load(path) as arrays:
            shards.append(FeatureDataset(**{name: arrays[key] for key, name in _SHARD_KEYS.items()}))
    return concatenate_datasets(shards)


def concatenate_datasets(datasets: Sequence[FeatureDataset]) -> FeatureDataset:
    names = _SHARD_KEYS.values()
    return FeatureDataset(**{name: np.concatenate([getattr(part, name) for part in datasets]) for name in names})


def extract_features(
    sample: TrainingSample, rng: np.random.Generator, max_slice_count: int | None = None
) -> FeatureDataset:
    """Return `sample` as a dataset, with all slices or with `max_slice_count` evenly spaced ones per structure."""
    stacks = [shape.stack for shape in sample.shapes]
    indices = [_select_slices(len(stack), max_slice_count or len(stack), rng) for stack in stacks]
    relations = compute_pairwise_features(sample.shapes, len(stacks))[1]
    transforms, frame_indices = _sample_transforms(sample, rng)
    return FeatureDataset(
        sample_sizes=np.array([len(stacks)]),
        is_symmetric=np.array([sample.site not in TRUNK_SITES and ASYMMETRIC_ORGANS.isdisjoint(sample.labels)]),
        relations=relations.reshape(-1, relations.shape[-1]).astype(np.float16),
        labels=np.array([CLASSES.index(label) for label in sample.labels]),
        parents=np.array(sample.parents),
        replaces=np.array(sample.replaces),
        shape_features=np.array([shape.features for shape in sample.shapes]),
        centers_mm=np.array([stack.center_lps_mm for stack in stacks], np.float32),
        lengths_mm=np.array([stack.length_mm for stack in stacks], np.float32),
        volumes_cc=np.array([stack.volume_cc for stack in stacks], np.float32),
        transforms=transforms,
        frame_indices=frame_indices,
        slice_counts=np.array([len(selected) for selected in indices]),
        windows=np.concatenate(
            [render_slice_windows(s, selected) for s, selected in zip(stacks, indices, strict=True)]
        ),
        slice_centers_mm=np.concatenate(
            [stack.slice_centers_lps_mm[selected] for stack, selected in zip(stacks, indices, strict=True)]
        ),
    )


def _select_slices(count: int, max_count: int, rng: np.random.Generator) -> np.ndarray:
    if count <= max_count:
        return np.arange(count)
    return ((np.arange(max_count) + rng.random()) * count / max_count).astype(int)


def _sample_transforms(sample: TrainingSample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the `transforms` and `frame_indices` of the sample's structures."""
    organs, head = sample.organs, DEFAULT_FRAMES["head"]
    by_brain = _get_transform_array(select_frame(organs, [head]))
    eyes = {name: organs[name] for name in head.preferred_anchors["eyes and brainstem"] if name in organs}
    by_eyes = _get_transform_array(select_frame(eyes or organs, [head]))
    by_image = by_brain.copy()
    if sample.image_box_mm is not None:
        by_image[:, :2] = sample.image_box_mm.mean(axis=0)[:2], np.ptp(sample.image_box_mm, axis=0)[:2] / 2

    frames = [
        select_frame(
            {name: stack for name, stack in organs.items() if rng.random() < fraction}, DEFAULT_FRAMES.values()
        )
        for fraction in rng.uniform(0.1, 0.9, RANDOM_ANCHORS_PER_SAMPLE)
    ]
    transforms = np.array([[_get_transform_array(frame), by_brain, by_eyes, by_image] for frame in frames], np.float32)
    frame_indices = np.array([list(DEFAULT_FRAMES).index(frame.name) if frame else 0 for frame in frames])
    selected = rng.integers(len(frames), size=len(sample.shapes))
    return transforms[selected], frame_indices[selected]


def _get_transform_array(frame: AnchoredFrame | None) -> np.ndarray:
    return np.array([frame.transform.origin_lps_mm, frame.transform.unit_mm]) if frame else np.full((2, 3), np.nan)

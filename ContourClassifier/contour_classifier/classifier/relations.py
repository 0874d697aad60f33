"""Features of the relative position of the structures of a set."""

from collections.abc import Sequence

import numpy as np

from .shape import ShapeFeatures, compute_inside_fraction

RELATION_FEATURE_COUNT = 28
SIDED_RELATION_FEATURE_COUNT = 5
"""This many features at the end change sign under left-right reflection; the others are invariant."""

NEAREST_POINT_COUNT = 32
SOFT_MINIMUM_SCALE_MM = 5.0
MIN_DUPLICATE_OVERLAP = 0.7

Relations = tuple[np.ndarray, np.ndarray]


def compute_pairwise_features(shapes: Sequence[ShapeFeatures], neighbor_count: int) -> Relations:
    """Return the indices (n, k) of each structure's nearest structures, itself included, and features (n, k, f)."""
    centers = np.array([shape.stack.center_lps_mm for shape in shapes])
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)
    np.fill_diagonal(distances, -1)
    neighbors = np.sort(np.argsort(distances, axis=1, kind="stable")[:, :neighbor_count], axis=1)

    bounds = np.array([shape.stack.bounds_lps_mm for shape in shapes])
    own = np.arange(len(shapes))[:, None]
    is_related = np.zeros(distances.shape, bool)
    is_related[own, neighbors] = True
    is_related |= is_related.T
    fractions = _compute_inside_fractions(shapes, is_related & _find_box_intersections(bounds))
    inside, enclosed = fractions[neighbors, own], fractions[own, neighbors]
    nearest = _compute_nearest_offsets(shapes, is_related)[own, neighbors]
    level_offset, level_overlap = _compute_level_offsets(shapes, neighbors)

    low, high = np.moveaxis(bounds[neighbors] - bounds[:, None], 2, 0)
    offset = centers[neighbors] - centers[:, None]
    volumes = np.log([shape.stack.volume_cc for shape in shapes])
    level_mean, level_spread = level_offset.mean(axis=2), level_offset.std(axis=2)
    features = [
        inside * 3,
        enclosed * 3,
        level_overlap,
        np.tanh(volumes[neighbors] - volumes[:, None]),
        *_compress_lengths(
            offset[..., 1], offset[..., 2], np.abs(offset[..., 0]), np.linalg.norm(offset, axis=2), scale_mm=25
        ),
        *_compress_lengths(
            offset[..., 1], offset[..., 2], level_mean[..., 1], nearest[..., 1], nearest[..., 2], scale_mm=6
        ),
        *_compress_lengths(low[..., 1], high[..., 1], low[..., 2], high[..., 2], (high - low)[..., 0] / 2, scale_mm=4),
        *_compress_lengths(bounds[neighbors, 0, 2] - bounds[:, None, 1, 2], scale_mm=8),
        *_compress_lengths(bounds[neighbors, 1, 2] - bounds[:, None, 0, 2], scale_mm=8),
        *_compress_lengths(
            level_mean[..., 3], 4 * level_spread[..., 3], 4 * level_spread[..., :2].sum(axis=2), scale_mm=3
        ),
        # The remaining features change sign under reflection.
        *_compress_lengths(offset[..., 0], scale_mm=25),
        *_compress_lengths(offset[..., 0], level_mean[..., 0], nearest[..., 0], (low + high)[..., 0] / 2, scale_mm=6),
    ]
    return neighbors, np.stack(features, axis=-1, dtype=np.float32)


def is_duplicate(first: ShapeFeatures, second: ShapeFeatures) -> bool:
    """Return whether at least `MIN_DUPLICATE_OVERLAP` of each structure lies inside the other."""
    fractions = (
        compute_inside_fraction(first.points_lps_mm, second.stack),
        compute_inside_fraction(second.points_lps_mm, first.stack),
    )
    return bool(min(fractions) >= MIN_DUPLICATE_OVERLAP)


def _compress_lengths(*lengths_mm: np.ndarray, scale_mm: float) -> list[np.ndarray]:
    """Scale each length linearly up to about `scale_mm`, and logarithmically beyond."""
    return [np.arcsinh(length / scale_mm) * 0.7 for length in lengths_mm]


def _find_box_intersections(bounds: np.ndarray) -> np.ndarray:
    starts_before_end = np.logical_and.reduce(bounds[:, None, 0] <= bounds[:, 1], axis=2)
    return starts_before_end & starts_before_end.T


def _compute_inside_fractions(shapes: Sequence[ShapeFeatures], is_selected: np.ndarray) -> np.ndarray:
    """Return [i, j]: the fraction of structure j inside structure i where `is_selected`, else 0."""
    points = np.array([shape.points_lps_mm for shape in shapes])
    fractions = np.zeros(is_selected.shape)
    for row, others, shape in zip(fractions, is_selected, shapes, strict=True):
        row[others] = compute_inside_fraction(points[others], shape.stack)
    return fractions


def _compute_level_offsets(shapes: Sequence[ShapeFeatures], neighbors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each neighbor's profile minus the structure's own at its levels, and the fraction of common levels."""
    levels = np.array([shape.profile_mm[shape.levels] for shape in shapes])
    offset, overlap = np.empty((*neighbors.shape, *levels.shape[1:])), np.empty(neighbors.shape)
    for index, shape in enumerate(shapes):
        pairs = np.divmod(np.flatnonzero(neighbors == index), neighbors.shape[1])
        other_points = levels[pairs[0]]
        own_points = np.stack(
            [np.interp(other_points[..., 2], shape.stack.z_mm, part) for part in shape.profile_mm.T], axis=-1
        )
        offset[pairs] = own_points - other_points
        overlap[pairs] = (shape.stack.find_slice_index(other_points[..., 2]) >= 0).mean(axis=1)
    return offset, overlap


def _compute_nearest_offsets(shapes: Sequence[ShapeFeatures], is_selected: np.ndarray) -> np.ndarray:
    """Return [i, j]: the soft minimum of the vectors from the sample points of i to those of j; antisymmetric."""
    points = np.array([shape.points_lps_mm[:NEAREST_POINT_COUNT] for shape in shapes])
    offsets = np.zeros((*is_selected.shape, 3), np.float32)
    for row, others, own in zip(offsets, np.triu(is_selected, 1), points, strict=True):
        own_points, other_points = (
            (part - own[0]).astype(np.float32) / SOFT_MINIMUM_SCALE_MM for part in (own, points[others])
        )
        lengths = (other_points.reshape(-1, 3) @ (-2 * own_points.T) + (own_points**2).sum(axis=1)).reshape(
            -1, len(own), len(own)
        )
        lengths += np.einsum("ktx,ktx->kt", other_points, other_points)[..., None]
        np.sqrt(np.abs(lengths, out=lengths), out=lengths)
        weights = np.exp(np.maximum(lengths.min(axis=(1, 2), keepdims=True) - lengths, -30))
        ones = np.ones(len(own), np.float32)  # a matrix product sums short rows several times faster than `sum`
        other_weights, own_weights = weights @ ones, ones @ weights
        steps = (other_weights[:, None] @ other_points)[:, 0] - own_weights @ own_points
        row[others] = SOFT_MINIMUM_SCALE_MM * steps / own_weights.sum(axis=1, keepdims=True)
    return offsets - offsets.transpose(1, 0, 2)

"""A structure's 3D size and shape as features that are independent of its grid or position."""

from dataclasses import dataclass

import numpy as np

from ..geometry import SliceStack
from ..geometry.stack import MAX_OCCUPANCY

LEVEL_COUNT = 8
POINT_COUNT = 96
SHAPE_FEATURE_COUNT = 65
SIDED_SHAPE_FEATURE_COUNT = 15
"""This many features at the end change sign under left-right reflection; the others are invariant."""

# An additive recurrence: every prefix covers the unit cube evenly.
_QUASI_RANDOM_POINTS = (0.5 + np.arange(1, POINT_COUNT + 1)[:, None] / 1.2207440846 ** np.arange(1, 4)) % 1


@dataclass(frozen=True, eq=False)
class ShapeFeatures:
    """A stack, its features, and the samples of it that are compared with other structures."""

    stack: SliceStack
    features: np.ndarray
    points_lps_mm: np.ndarray
    """Distributed evenly through the volume."""
    profile_mm: np.ndarray
    """For each slice: x, y and z of its center, and the radius of a disk of equal area."""
    levels: np.ndarray
    """The indices of `LEVEL_COUNT` slices at equal steps of height."""


def compute_shape_features(stack: SliceStack) -> ShapeFeatures:
    center, (low, high) = stack.center_lps_mm, stack.bounds_lps_mm
    thickness = stack.slabs_mm[:, 1] - stack.slabs_mm[:, 0]
    radii = np.sqrt(stack.areas_mm2 / np.pi)
    steps = (np.arange(LEVEL_COUNT) + 0.5) / LEVEL_COUNT
    levels = np.searchsorted(np.cumsum(thickness), steps * thickness.sum())

    # in_plane[k, q, p] is slice k's mean of yᵠ xᵖ; moment[r, q, p] is the volume's mean of zʳ yᵠ xᵖ.
    x, y = (np.vander(stack.get_pixel_centers_mm(axis) - center[axis], 4, True).astype(np.float32) for axis in (0, 1))
    in_plane = (y.T @ stack.occupancy.astype(np.float32) @ x).astype(float)
    in_plane /= in_plane[:, :1, :1]
    volume_fractions = stack.volumes_mm3 / stack.volumes_mm3.sum()
    moment = np.einsum("k,kr,kqp->rqp", volume_fractions, np.vander(stack.z_mm - center[2], 4, True), in_plane)

    voxel_variance = np.append(stack.pixel_mm**2, volume_fractions @ thickness**2) / 12
    xy, xz, yz = moment[0, 1, 1], moment[1, 0, 1], moment[1, 1, 0]
    covariance = np.array([[moment[0, 0, 2], xy, xz], [xy, moment[0, 2, 0], yz], [xz, yz, moment[2, 0, 0]]])
    covariance += np.diag(voxel_variance)
    spread = np.sqrt(np.diag(covariance))
    principal = np.sqrt(np.linalg.eigvalsh(covariance))
    powers = np.vander(spread, 4, True)
    unit = moment / np.einsum("r,q,p->rqp", powers[2], powers[1], powers[0])

    level = in_plane[levels]
    level_x, level_y = level[:, 0, 1], level[:, 1, 0]
    width = np.sqrt(np.maximum(level[:, 0, 2] - level_x**2, 0) + voxel_variance[0])
    depth = np.sqrt(np.maximum(level[:, 2, 0] - level_y**2, 0) + voxel_variance[1])
    slant = np.clip((level[:, 1, 1] - level_x * level_y) / (width * depth), -0.99, 0.99)
    solidity = radii[levels] ** 2 / (4 * width * depth * np.sqrt(1 - slant**2))

    volume = stack.volumes_mm3.sum()
    center_offset = (center - (low + high) / 2) / (high - low) * 5
    features = np.concatenate(
        [
            np.log(np.array([np.cbrt(volume), *(high - low), *(4 * spread), *(4 * principal)]) / 25),
            [np.log(volume / (46.8 * principal.prod())) * 2, thickness.sum() / stack.length_mm],
            center_offset[1:],
            np.arcsinh(2 * unit[[1, 0, 3, 1, 2, 0, 1], [1, 3, 0, 2, 1, 1, 0], [0, 0, 0, 0, 0, 2, 2]]),
            np.log(radii[levels] / 10 + 0.02),
            np.arcsinh(level_y / 8),
            np.log(width / depth),
            [solidity.mean() * 2, solidity.min() * 2, np.log(radii[levels] + 0.2).std() * 2],
            np.log(radii[[0, -1]] / radii.max() + 0.05),
            # The remaining features change sign under reflection.
            np.arcsinh(level_x / 8),
            np.arcsinh(2 * unit[[0, 1, 0, 0, 2], [1, 0, 0, 2, 0], [1, 1, 3, 1, 1]]),
            [center_offset[0], 2 * slant.mean()],
        ]
    )
    profile = np.column_stack([stack.slice_centers_lps_mm, radii])
    return ShapeFeatures(
        stack, features.astype(np.float32), _sample_inner_points(stack, volume_fractions), profile, levels
    )


def _sample_inner_points(stack: SliceStack, volume_fractions: np.ndarray) -> np.ndarray:
    """Sample slices by volume, then a row by area, then a column by occupancy."""
    plane = np.minimum(np.searchsorted(np.cumsum(volume_fractions), _QUASI_RANDOM_POINTS[:, 0]), len(stack) - 1)

    def sample_indices(weights: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        total = np.cumsum(weights, axis=1, dtype=float)
        return (total < quantiles[:, None] * total[:, -1:]).sum(axis=1)

    row = sample_indices(stack.marginals_mm2[1][plane], _QUASI_RANDOM_POINTS[:, 1])
    column = sample_indices(stack.occupancy[plane, row], _QUASI_RANDOM_POINTS[:, 2])
    return np.column_stack(
        [stack.get_pixel_centers_mm(0)[column], stack.get_pixel_centers_mm(1)[row], stack.z_mm[plane]]
    )


def compute_inside_fraction(points_lps_mm: np.ndarray, stack: SliceStack) -> np.ndarray:
    """Return for each row of points the fraction that lies inside `stack`."""
    return (stack.sample_occupancy(points_lps_mm) > MAX_OCCUPANCY // 3).mean(axis=-1)

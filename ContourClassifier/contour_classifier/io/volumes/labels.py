"""Deciding whether voxels are an image or masks, and splitting them into one boolean mask for each label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...geometry import limits
from ..grid import Volume
from .volume_file import VolumeFile

_NOISE_TOLERANCE = 0.01
_QUANTIZATION_TOLERANCE = 0.25
"""How far a scale factor or an interpolation may move a value from its label, or out of the range 0 to 1."""
_BYTE_SCALE = 255
_MIN_GRADIENT_LEVELS = 8
_MAX_BLURRED_CC = 500
_MAX_BACKGROUND_PROBABILITY = 0.2
_CORNERS = ((0, -1),) * 3


@dataclass(frozen=True)
class LabelMasks:
    """The positive label `values` of a file, and an iterator over their cropped `masks`."""

    values: list[int]
    masks: Iterator[Volume]


def decode_masks(file: VolumeFile) -> LabelMasks | None:
    """Return the masks of a label map, a probability map or one-hot channels, or None if `file` is an image."""
    if len(file.voxels) > 1:
        return _decode_channels(file)
    volume = file.get_channel(0)
    if volume.voxels.dtype.kind != "f":
        return _decode_integers(volume)
    if np.isnan(volume.voxels.min()):  # Some tools mark the background with NaN.
        volume = Volume(np.nan_to_num(volume.voxels, posinf=np.inf, neginf=-np.inf), volume.ijk_to_lps_mm)
    low, high = float(volume.voxels.min()), float(volume.voxels.max())
    if low < -_QUANTIZATION_TOLERANCE or high >= 2**32:
        return None
    if high <= 1 + _QUANTIZATION_TOLERANCE:
        return _decode_probabilities(volume, 1)
    if (labels := _convert_to_labels(volume.voxels, high)) is not None:
        return _decode_integers(Volume(labels, volume.ijk_to_lps_mm))
    is_scaled_mask = round(high) == _BYTE_SCALE or not ((volume.voxels != 0) & (volume.voxels != high)).any()
    return _decode_probabilities(volume, high) if is_scaled_mask else None


def find_label_values(voxels: np.ndarray) -> np.ndarray:
    """Return the distinct nonzero values of `voxels` in ascending order."""
    flat = voxels.ravel()
    run_starts = np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]])
    return np.unique(run_starts[run_starts != 0])


def split_labels(volume: Volume, values: Iterable[int], present: np.ndarray | None = None) -> Iterator[Volume]:
    """Yield the cropped mask of each of `values`, for the cost of one pass over the trimmed `volume`.

    `present` is the result of `find_label_values`, if the caller has it.
    """
    present = find_label_values(volume.voxels) if present is None else present
    limits.check_count(len(present), limits.MAX_STRUCTURES, "label values in the file")
    if len(present) <= 1:
        boxes = dict.fromkeys(present.tolist(), (slice(0, None),) * 3)
    else:
        from scipy.ndimage import find_objects

        if volume.voxels.dtype.kind in "iu" and present[0] > 0 and present[-1] < 2**16:
            boxes = dict(enumerate(find_objects(volume.voxels), start=1))
        else:
            ranks = np.stack([np.searchsorted(present, plane, "right").astype(np.uint16) for plane in volume.voxels])
            boxes = dict(zip(present.tolist(), find_objects(ranks, len(present)), strict=True))
    for value in values:
        cropped = volume.crop(boxes.get(value))
        yield Volume(cropped.voxels == value, cropped.ijk_to_lps_mm)


def _decode_integers(whole: Volume) -> LabelMasks | None:
    if whole.voxels.dtype.kind == "i" and whole.voxels.min() < 0:
        return None
    volume = whole.trim()
    high = volume.voxels.max(initial=0)
    if 0.75 * _BYTE_SCALE <= high <= _BYTE_SCALE and _is_gradient(volume.voxels, high):
        return _decode_probabilities(whole, _BYTE_SCALE)
    if high >= 2**32 or (high > 1 and _is_continuous(volume.voxels, volume.voxels != 0)):
        return None
    present = find_label_values(volume.voxels)
    limits.check_count(len(present), limits.MAX_STRUCTURES, "label values in the file")
    return LabelMasks(present.tolist(), split_labels(volume, present.tolist(), present))


def _decode_probabilities(volume: Volume, scale: float) -> LabelMasks | None:
    if (mask := _threshold_probabilities(volume, scale)) is None:
        return None
    return LabelMasks([round(scale)], iter([mask])) if mask.voxels.size else LabelMasks([], iter([]))


def _decode_channels(file: VolumeFile) -> LabelMasks | None:
    """Label values are channel indices if channel 0 is the background, and count from 1 otherwise."""
    limits.check_count(len(file.voxels) - 1, limits.MAX_STRUCTURES, "channels in the file")
    low, high = file.voxels.min(), file.voxels.max()
    scale = _BYTE_SCALE if high == _BYTE_SCALE else 1
    if not (low >= -_QUANTIZATION_TOLERANCE and high <= scale + _QUANTIZATION_TOLERANCE):
        return None
    corners = file.voxels[np.ix_(range(len(file.voxels)), *_CORNERS)]
    is_background = (corners >= scale / 2).sum(axis=(1, 2, 3)) > 4
    masks = {}
    for index in np.flatnonzero(~is_background).tolist():
        if (mask := _threshold_probabilities(file.get_channel(index), scale)) is None:
            return None
        masks[index + (not is_background[0])] = mask
    return LabelMasks(list(masks), iter(masks.values()))


def _threshold_probabilities(volume: Volume, scale: float) -> Volume | None:
    """Return the voxels of at least half of `scale`, or None for a normalized image.

    Intermediate values dominate in an image and in a small blurred mask, but only an image is large or noisy.
    """
    voxels = volume.voxels
    high_count = np.count_nonzero(voxels >= 0.9 * max(float(voxels.max()), scale / 2))
    background = min(float(voxels[np.ix_(*_CORNERS)].max()), _MAX_BACKGROUND_PROBABILITY * scale)
    intermediate_count = np.count_nonzero(voxels > background + 0.1 * scale) - high_count
    if intermediate_count > 5 * high_count:
        voxel_cc = abs(np.linalg.det(volume.ijk_to_lps_mm)) / 1000
        if intermediate_count * voxel_cc > _MAX_BLURRED_CC:
            return None
        jump_count = np.count_nonzero(
            np.abs(np.subtract(voxels[..., 1:], voxels[..., :-1], dtype=np.float32)) > scale / 2
        )
        if jump_count > intermediate_count / 5:
            return None
    return Volume(voxels >= scale / 2, volume.ijk_to_lps_mm).trim()


def _convert_to_labels(voxels: np.ndarray, high: float) -> np.ndarray | None:
    """Return `voxels` as integers, or None unless they are integers apart from noise or quantization."""
    labels, max_error = np.empty(voxels.shape, np.min_scalar_type(round(high))), 0.0
    for plane, label_plane in zip(voxels, labels, strict=True):
        rounded = np.rint(plane)
        max_error = max(max_error, np.abs(plane - rounded).max())
        if max_error > _QUANTIZATION_TOLERANCE:
            return None
        label_plane[:] = rounded
    if max_error <= _NOISE_TOLERANCE:
        return labels
    values = find_label_values(voxels)
    return labels if len(np.unique(np.rint(values))) == len(values) else None


def _is_gradient(voxels: np.ndarray, high: int) -> bool:
    """Return whether the values between 0 and `high` are many and vary from voxel to voxel, as at a blurred edge."""
    is_intermediate = (voxels != 0) & (voxels != high)
    return len(find_label_values(voxels[is_intermediate])) >= _MIN_GRADIENT_LEVELS and _is_continuous(
        voxels, is_intermediate
    )


def _is_continuous(voxels: np.ndarray, is_selected: np.ndarray) -> bool:
    """Return whether most selected voxels differ from their selected neighbor, as measurements do and labels do not."""
    is_pair = is_selected[..., :-1] & is_selected[..., 1:]
    return bool(np.count_nonzero(is_pair & (voxels[..., :-1] != voxels[..., 1:])) > np.count_nonzero(is_pair) / 2)

"""Reading structures from a segmentation node, which is never converted or changed."""

from collections.abc import Collection, Iterator
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import SliceStack, Structure, create_stack_from_mask, limits
from ..geometry.reslice import reslice_axially
from ..geometry.structure import check_set_limits
from ..progress import Progress, ignore_progress
from .frames import Node, NodeTransform
from .labelmap import LABELMAP, LabelmapLayer
from .polydata import CONTOURS, SURFACE, copy_to_lps, create_stack_from_lines, create_stack_from_surface
from .segments import decode_text, get_segments


def has_same_shape(stack: SliceStack | None, other: SliceStack | None) -> bool:
    if stack is None or other is None:
        return stack is other
    pairs = ((getattr(stack, field.name), getattr(other, field.name)) for field in fields(SliceStack))
    return all(a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-3) for a, b in pairs)


class SegmentationSnapshot:
    """The segments of a node, captured quickly on the main thread so that any thread can read them.

    Args:
        node: A segmentation node.
        segment_ids: The segments to capture; None means all.
        apply_transform: Whether the node's parent transforms apply.
    """

    def __init__(self, node: Node, segment_ids: Collection[str] | None = None, apply_transform: bool = True) -> None:
        segments = {id_: s for id_, s in get_segments(node).items() if segment_ids is None or id_ in segment_ids}
        limits.check_count(len(segments), limits.MAX_STRUCTURES, "structures in the set")
        self.source_representation = source = node.GetSegmentation().GetSourceRepresentationName()
        if segments and source not in (LABELMAP, SURFACE, CONTOURS):
            raise InputError(f"Segments stored as “{source}” cannot be read: make {LABELMAP} their source.")
        self._names = {segment_id: decode_text(segment.GetName()) for segment_id, segment in segments.items()}
        self._transform = NodeTransform(node.GetParentTransformNode() if apply_transform else None)
        self._labels: dict[str, tuple[LabelmapLayer, int]] = {}
        self._polydata: dict[str, Any] = {}
        get_layer = cache(LabelmapLayer)
        for segment_id, segment in segments.items():
            data = segment.GetRepresentation(source)
            if data is None or not data.GetNumberOfPoints():
                continue
            if source != LABELMAP:
                self._polydata[segment_id] = copy_to_lps(data, self._transform.to_lps)
            elif data.GetPointData().GetScalars():
                self._labels[segment_id] = get_layer(data), segment.GetLabelValue()

    def read_structures(self, progress: Progress = ignore_progress) -> Iterator[Structure]:
        """Yield a structure for each segment, converting it only when it is requested."""
        return check_set_limits(self._iter_structures(progress))

    def get_voxels(self, segment_id: str) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the cropped mask and its matrix to LPS, if the segment is a labelmap under a linear transform."""
        return None if self._transform.is_deformable else self._crop_mask(segment_id)

    def _iter_structures(self, progress: Progress) -> Iterator[Structure]:
        for index, (segment_id, name) in enumerate(self._names.items()):
            progress(index / len(self._names))
            stack = self._create_stack(segment_id)
            if stack and self._transform.is_deformable:
                stack = _warp_stack(stack, self._transform)
            yield Structure(segment_id, name, stack)

    def _crop_mask(self, segment_id: str) -> tuple[np.ndarray, np.ndarray] | None:
        if segment_id not in self._labels:
            return None
        layer, label = self._labels[segment_id]
        cropped = layer.crop_label(label)
        return cropped and (cropped[0], self._transform.to_lps @ cropped[1])

    def _create_stack(self, segment_id: str) -> SliceStack | None:
        if segment_id in self._polydata:
            create = create_stack_from_surface if self.source_representation == SURFACE else create_stack_from_lines
            return create(self._polydata[segment_id])
        cropped = self._crop_mask(segment_id)
        return create_stack_from_mask(*cropped) if cropped else None


def _warp_stack(stack: SliceStack, transform: NodeTransform) -> SliceStack | None:
    low, high = stack.bounds_lps_mm
    lattice = np.stack(np.meshgrid(*np.linspace(low, high, 7).T), axis=-1).reshape(-1, 3)
    return reslice_axially(
        lambda points: stack.sample_occupancy(transform.warp_points(points, inverse=True)),
        transform.warp_points(lattice),
    )

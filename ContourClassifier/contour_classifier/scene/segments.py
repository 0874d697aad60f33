"""Access to the segments of a segmentation node, and to their text."""

from typing import Any

import slicer
import vtk

from ..errors import InputError
from .frames import Node

Segment = Any
"""A vtkSegment."""


def decode_text(text: str | bytes | None) -> str:
    """Return a VTK string as `str`.

    VTK returns `bytes` for a string that is not valid UTF-8, as it is for ROI names that SlicerRT imports without
    decoding them. These are read as Latin-1, the most common DICOM character set.

    >>> decode_text(b"R\\xfcckenmark")
    'Rückenmark'
    """
    return text.decode("latin-1") if isinstance(text, bytes) else text or ""


def get_segments(node: Node) -> dict[str, Segment]:
    """Return the segments of `node` by segment ID, in the node's order."""
    if not isinstance(node, slicer.vtkMRMLSegmentationNode):
        raise InputError("Choose a segmentation first.")
    segmentation = node.GetSegmentation()
    return {decode_text(segment_id): segmentation.GetSegment(segment_id) for segment_id in segmentation.GetSegmentIDs()}


def get_segment_names(node: Node) -> dict[str, str]:
    """Return the decoded name of each segment of `node`, by segment ID."""
    return {segment_id: decode_text(segment.GetName()) for segment_id, segment in get_segments(node).items()}


def get_raw_name(segment: Segment) -> bytes:
    """Return the bytes that `segment` stores as its name."""
    name = segment.GetName() or b""
    return name.encode() if isinstance(name, str) else name


def read_tag(segment: Segment, tag: str) -> str:
    """Return the value of `tag`, or "" if `segment` has no such tag."""
    value = vtk.reference("")
    segment.GetTag(tag, value)
    return decode_text(value.get())

"""Structures as axial slices in LPS millimetres, whatever they were read from."""

from .from_contours import create_stack_from_contours
from .from_mask import create_stack_from_mask
from .from_mesh import create_stack_from_mesh
from .stack import SliceStack
from .structure import Structure, StructureSet

__all__ = [
    "SliceStack",
    "Structure",
    "StructureSet",
    "create_stack_from_contours",
    "create_stack_from_mask",
    "create_stack_from_mesh",
]

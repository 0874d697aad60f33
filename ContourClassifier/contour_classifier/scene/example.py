"""The demo phantom as a segmentation node."""

import numpy as np
import slicer

from ..demo import create_phantom_shapes
from ..io.colors import generate_distinct_color
from .frames import Node
from .write import add_segment, add_segmentation, create_oriented_image


def add_example(count: int | None = None) -> Node:
    node = add_segmentation("Example")
    with slicer.util.NodeModify(node):
        for index, shape in enumerate(create_phantom_shapes(count)):
            mask, ijk_to_lps_mm = shape.mask()
            first_ijk = np.linalg.solve(ijk_to_lps_mm[:3, :3], ijk_to_lps_mm[:3, 3]).round().astype(int)
            ijk_to_lps_mm[:3, 3] = 0  # one grid for all, as Segment Editor expects
            segment = add_segment(node, shape.name, create_oriented_image(mask, ijk_to_lps_mm, tuple(first_ijk)))
            segment.SetColor(generate_distinct_color(index))
    node.GetDisplayNode().SetOpacity2DFill(0.15)
    return node

"""Control of the slice views through their MRML nodes, which also works without a main window."""

import numpy as np
import slicer

from ..io.grid import transform_points
from .frames import FLIP_RAS_LPS, Node

OVERLAY_OPACITY = 0.6


def center_views(point_lps_mm: np.ndarray) -> None:
    views = slicer.vtkMRMLSliceNode
    views.JumpAllSlices(slicer.mrmlScene, *transform_points(point_lps_mm, FLIP_RAS_LPS), views.CenteredJumpSlice)


def set_window_level(volume: Node, center_hu: float, width_hu: float) -> None:
    """Show `volume` as the background, in the given HU window."""
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(width_hu, center_hu)
    slicer.util.setSliceViewerLayers(background=volume)


def show_overlay(volume: Node, background: Node, min_value: int, max_value: int) -> None:
    """Show `volume` in color over `background`. Values outside `min_value` to `max_value` are transparent."""
    display = volume.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(min_value - 1, max_value + 1)
    display.SetThreshold(min_value, max_value)
    display.ApplyThresholdOn()
    display.InterpolateOff()
    slicer.util.setSliceViewerLayers(background=background, foreground=volume, foregroundOpacity=OVERLAY_OPACITY)


def is_in_scene(node: Node) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))

"""Salivary glands segmented from a volume node, in a segmentation node of their own."""

from collections.abc import Callable, Collection

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from ..anatomy.organs import ORGAN_TABLE
from ..errors import InputError
from ..geometry import SliceStack
from ..geometry.stack import find_bounding_box
from ..glands import GlandResult, find_glands
from ..glands.ensemble import get_majority_count
from ..io.grid import Volume, compute_box_matrix, get_ijk_to_lps_mm
from ..io.terminology import create_terminology_entry
from ..progress import Progress
from . import views
from .frames import FLIP_RAS_LPS, Node, NodeTransform
from .read import SegmentationSnapshot, has_same_shape
from .tags import SegmentLabel, write_label
from .write import add_segment, add_segmentation, create_oriented_image, replace_mask


def get_volume_to_lps_mm(volume: Node) -> np.ndarray:
    """Return the matrix from the (i, j, k) of a volume node to the patient, parent transforms included."""
    if volume is None or volume.GetClassName() != "vtkMRMLScalarVolumeNode" or volume.GetImageData() is None:
        raise InputError("Choose a CT volume first.")
    transform = NodeTransform(volume.GetParentTransformNode())
    if transform.is_deformable:
        raise InputError("The CT is under a deformable transform: harden or remove it first.")
    return transform.to_lps @ _get_ijk_to_ras(volume)


def _get_ijk_to_ras(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def prepare_glands(volume: Node, model_directory: str) -> Callable[[Progress], GlandResult]:
    to_lps_mm = get_volume_to_lps_mm(volume)
    ct = Volume(slicer.util.arrayFromVolume(volume), to_lps_mm)
    return lambda progress: find_glands(ct.to_image(), model=model_directory, progress=progress)


class GlandSegmentation:
    """A gland `result` as the segmentation `node`, on the grid of the CT `volume` and under its transform."""

    def __init__(self, volume: Node, result: GlandResult, cutoff: int) -> None:
        self.volume, self.result = volume, result
        self.cutoff = cutoff if 1 <= cutoff <= result.members else get_majority_count(result.members)
        masks = result.get_cropped_masks(self.cutoff)
        if not masks:
            raise InputError(result.format_summary())
        self.check_unmoved()
        self._ijk_to_ras = _get_ijk_to_ras(volume)
        self._overlay: Node = None
        self.node = _add_segmentation_for(volume)
        for name, mask in masks.items():
            segment = add_segment(self.node, name, self._create_labelmap(mask), segment_id=name)
            terminology = create_terminology_entry(name) or ""
            write_label(segment, SegmentLabel(name.encode(), terminology, ORGAN_TABLE[name].color, False, False))
        self._written_stacks = self._read_stacks(masks)

    def __repr__(self) -> str:
        return repr(self.result)

    def check_unmoved(self) -> None:
        if not np.allclose(get_volume_to_lps_mm(self.volume), get_ijk_to_lps_mm(self.result.ct_corner), atol=1e-3):
            raise InputError("The CT has moved since its glands were found: segment it again.")

    def set_cutoff(self, cutoff: int) -> list[str]:
        """Redraw the glands as the voxels with at least `cutoff` votes. No network runs.

        Returns:
            The names of the glands that the user has edited or removed, which are left unchanged.
        """
        masks = self.result.get_cropped_masks(cutoff)
        stacks = self._read_stacks(masks)
        unedited_names = [name for name, stack in stacks.items() if has_same_shape(stack, self._written_stacks[name])]
        for name in unedited_names:
            replace_mask(self.node, name, self._create_labelmap(masks[name]))
        self._written_stacks |= self._read_stacks(unedited_names)
        self.cutoff = cutoff
        return [name for name in masks if name not in unedited_names]

    def center_views(self, name: str) -> None:
        """Center the slice views on the gland `name`."""
        for structure in SegmentationSnapshot(self.node, [name]).read_structures():
            if structure.stack:
                views.center_views(structure.stack.center_lps_mm)

    def show_window(self, name: str) -> None:
        """Show the CT in the HU window that was chosen for the gland `name`."""
        if window := self.result[name].window:
            views.set_window_level(self.volume, window.center_hu, window.width_hu)
            self.center_views(name)

    def show_uncertainty(self, shown: bool = True) -> Node:
        """Overlay the vote counts on the CT where the members disagree, and return their volume node.

        With `shown` false, remove the overlay and return None.
        """
        if views.is_in_scene(self._overlay):
            slicer.mrmlScene.RemoveNode(self._overlay)
        self._overlay = None
        votes = sitk.GetArrayFromImage(self.result.vote_map()) if shown else None
        if votes is not None and (box := find_bounding_box(votes)):
            ijk_to_ras = compute_box_matrix(box, self._ijk_to_ras)
            self._overlay = slicer.util.addVolumeFromArray(votes[box], ijk_to_ras, "Gland votes")
            self._overlay.SetAndObserveTransformNodeID(self.volume.GetTransformNodeID())
            views.show_overlay(self._overlay, self.volume, 1, self.result.members - 1)
        return self._overlay

    def _read_stacks(self, names: Collection[str]) -> dict[str, SliceStack | None]:
        snapshot = SegmentationSnapshot(self.node, names, apply_transform=False)
        return {structure.id: structure.stack for structure in snapshot.read_structures()}

    def _create_labelmap(self, mask: sitk.Image) -> object:
        first_ijk = self.result.ct_corner.TransformPhysicalPointToIndex(mask.GetOrigin())
        return create_oriented_image(sitk.GetArrayViewFromImage(mask), FLIP_RAS_LPS @ self._ijk_to_ras, first_ijk)


def _add_segmentation_for(volume: Node) -> Node:
    """Return a new segmentation node with the transform, the geometry and the study of `volume`."""
    node = add_segmentation("Salivary glands")
    # The transform comes first: Slicer expresses the reference geometry in the segmentation's current coordinates.
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if volume_item := hierarchy.GetItemByDataNode(volume):  # DICOM export takes the series of one study
        hierarchy.CreateItem(hierarchy.GetItemParent(volume_item), node)
    return node

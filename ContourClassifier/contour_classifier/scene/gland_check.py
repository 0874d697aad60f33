"""Comparison of the glands of a segmentation node with the drawn ones."""

from collections.abc import Callable, Collection

import SimpleITK as sitk

from ..geometry import Structure
from ..glands import Comparison, GlandResult, check_contours
from ..io.grid import Volume, get_ijk_to_lps_mm, rasterize_geometry
from ..progress import Progress
from ..result import Result
from .frames import Node
from .glands import GlandSegmentation
from .read import SegmentationSnapshot

GlandChecks = list[tuple[str, Comparison]]
"""The segment name of each existing gland, and its comparison."""


def prepare_check(
    drawn: GlandSegmentation, node: Node, classify: Callable[[Progress], Result]
) -> Callable[[Progress], GlandChecks]:
    """Return a job that compares the glands of `node`, as the job `classify` finds them, with `drawn`."""
    drawn.check_unmoved()
    snapshot, glands, cutoff = SegmentationSnapshot(node), drawn.result, drawn.cutoff

    def check_glands(progress: Progress) -> GlandChecks:
        classified = classify(progress)

        def read_masks(segment_ids: Collection[str]) -> dict[str, sitk.Image]:
            return {e.id: _create_mask(e.structure, snapshot, glands) for e in classified if e.id in segment_ids}

        return [(check.structure_name or "", check) for check in check_contours(glands, classified, read_masks, cutoff)]

    return check_glands


def _create_mask(structure: Structure, snapshot: SegmentationSnapshot, glands: GlandResult) -> sitk.Image:
    """Return a labelmap's own voxels, or any other shape rasterized on the CT's grid."""
    assert structure.stack
    voxels = snapshot.get_voxels(structure.id)
    ct_grid = get_ijk_to_lps_mm(glands.ct_corner), glands.ct_size[::-1]
    mask = Volume(*voxels) if voxels else rasterize_geometry(structure.stack, *ct_grid)
    return mask.to_image() if mask else sitk.Image(1, 1, 1, sitk.sitkUInt8)

"""The structures of a set as SimpleITK masks at full resolution, for comparing contours and for training."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .grid import Volume, get_ijk_to_lps_mm, rasterize_geometry
from .structure_sets import resolve_format


def read_masks_on_grid(
    path: Path | str, ids: Collection[str], reference: sitk.Image, format_name: str | None = None
) -> dict[str, sitk.Image]:
    """Return masks of 0 and 1 by structure id.

    Parameters:
        path: The set, as in `read_structure_set`.
        ids: The structures to read.
        reference: The image whose grid the masks get.
        format_name: The format of `path`, if it is known.

    >>> sitk.WriteImage(sitk.Image(2, 2, 2, sitk.sitkUInt8) + 1, "cube.nrrd")
    >>> read_masks_on_grid("cube.nrrd", ["1"], sitk.Image(8, 8, 8, sitk.sitkInt16))["1"].GetSize()
    (8, 8, 8)
    """
    path, structure_format = resolve_format(path, format_name)
    geometries = structure_format.read_masks(path, ids)
    matrix, shape = get_ijk_to_lps_mm(reference), reference.GetSize()[::-1]
    images = {}
    for structure_id in ids:
        voxels = np.zeros(shape, np.uint8)
        if structure_id in geometries and (mask := rasterize_geometry(geometries.pop(structure_id), matrix, shape)):
            voxels[mask.find_box(matrix)] = mask.voxels
        images[structure_id] = sitk.GetImageFromArray(voxels)
        images[structure_id].CopyInformation(reference)
    return images


def read_native_masks(
    path: Path | str, ids: Collection[str], reference: sitk.Image | None, format_name: str | None = None
) -> dict[str, sitk.Image]:
    """Return the non-empty structures among `ids` of the set at `path` as cropped masks of 0 and 1 on their own grids.

    Contours have no grid, so they are filled on that of `reference`, or left out if it is None.
    """
    path, structure_format = resolve_format(path, format_name)
    images = {}
    for structure_id, geometry in structure_format.read_masks(path, ids).items():
        mask = geometry if isinstance(geometry, Volume) else None
        if mask is None and reference is not None:
            mask = rasterize_geometry(geometry, get_ijk_to_lps_mm(reference), reference.GetSize()[::-1])
        if mask and mask.voxels.any():
            images[structure_id] = Volume(mask.voxels != 0, mask.ijk_to_lps_mm).trim().to_image()
    return images

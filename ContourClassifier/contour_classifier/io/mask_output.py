"""Writing new masks: as a `.seg.nrrd`, an RTSTRUCT, a DICOM SEG or a directory, or into a copy of a structure set."""

from collections.abc import Mapping
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from . import paths
from .atomic import check_output, create_atomic_directory, inherit_permissions
from .ct import find_ct_volume
from .ct_lookup import check_matches_ct
from .errors import SourceError
from .formats.mask_directory import create_file_stems
from .formats.masks import Mask
from .formats.seg_nrrd import write_segmentation
from .formats.table import get_format
from .grid import Volume, get_ijk_to_lps_mm
from .path_info import PathInfo
from .structure_sets import list_inputs, resolve_format
from .volumes.file_names import get_volume_suffix
from .volumes.nrrd_writer import write_image

DICOM_SEG_SUFFIX = ".seg.dcm"


def write_masks(
    masks: Mapping[str, sitk.Image], output_path: Path | str, ct_path: Path | str, *, overwrite: bool = False
) -> None:
    """Write new masks.

    Parameters:
        masks: Images on one grid by name, nonzero inside.
        output_path: `NAME.seg.nrrd`, `NAME.seg.dcm` for a DICOM SEG, `NAME.dcm` for an RTSTRUCT, or else a directory.
        ct_path: The CT on which the masks were drawn. A DICOM output cites it, so it must then be DICOM.
        overwrite: Whether an existing file at `output_path` may be replaced.

    >>> sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkInt16) - 1000, "scan.nrrd")
    >>> write_masks({"Parotid_L": sitk.Image(4, 4, 4, sitk.sitkUInt8) + 1}, "glands", "scan.nrrd")
    >>> [path.name for path in Path("glands").iterdir()]
    ['Parotid_L.nrrd']
    """
    output_path, ct_path = Path(output_path), Path(ct_path)
    check_mask_output(output_path, ct_path, overwrite=overwrite)
    volumes = _convert_masks(masks)
    with inherit_permissions(paths.get_disk_path(ct_path)):
        if output_path.suffix.lower() == ".dcm":
            _write_dicom(volumes, output_path, ct_path)
        elif output_path.suffix.lower() == ".nrrd":
            labels, grid = range(1, len(masks) + 1), next(iter(masks.values()))
            if len({(mask.GetSize(), mask.GetOrigin(), mask.GetSpacing()) for mask in masks.values()}) > 1:
                raise ValueError("The masks of a .seg.nrrd must share one grid.")
            segments = [Mask(f"Segment_{label}", *item) for label, item in zip(labels, volumes.items(), strict=True)]
            write_segmentation(segments, labels, get_ijk_to_lps_mm(grid), grid.GetSize()[::-1], output_path)
        else:
            with create_atomic_directory(output_path) as partial:
                for name, stem in create_file_stems({name: name for name in masks}).items():
                    write_image(masks[name] != 0, partial / f"{stem}.nrrd")


def check_mask_output(output_path: Path, ct_path: Path, *, overwrite: bool = False) -> None:
    """Refuse the `output_path` that `write_masks` would refuse, before the masks are computed."""
    check_output(output_path, paths.get_disk_path(ct_path), overwrite=overwrite)
    if output_path.suffix.lower() == ".dcm":
        _check_dicom_output(output_path, ct_path)
    elif output_path.suffix.lower() != ".nrrd" and (get_volume_suffix(output_path) or output_path.is_file()):
        raise InputError("The output must be a .seg.nrrd file, a .dcm file or a directory.")


def can_add_masks(format_name: str) -> bool:
    """Return whether `write_with_masks` accepts a set of the format `format_name`."""
    return get_format(format_name).can_add_masks


def write_with_masks(
    path: Path | str,
    output_path: Path | str,
    masks: Mapping[str, sitk.Image],
    ct_path: Path | str,
    *,
    new_names: Mapping[str, str] | None = None,
    overwrite: bool = False,
    format_name: str | None = None,
) -> list[str]:
    """Copy an RTSTRUCT with `masks` added as new ROIs, and return notices for the user, which hold no names.

    Parameters:
        path: The set, as in `read_structure_set`. It is never replaced.
        output_path: The copy.
        masks: Images by name, nonzero inside. A name that the set already uses gets the suffix `^auto`.
        ct_path: The DICOM CT on which the masks were drawn; it must match the set's patient and frame of reference.
        new_names: New names for existing structures, as in `write_renamed`.
        overwrite: Whether a file that this program wrote at `output_path` may be replaced.
        format_name: The format of `path`, if it is known.
    """
    output_path, ct_path = Path(output_path), Path(ct_path)
    check_matches_ct(path, ct_path, format_name)
    path, structure_format = resolve_format(path, format_name)
    inputs = [*list_inputs(path, structure_format), paths.get_disk_path(ct_path)]
    check_output(output_path, *inputs, overwrite=overwrite)
    if structure_format.can_add_masks:
        _check_dicom_output(output_path, ct_path)
    with inherit_permissions(*inputs):
        return structure_format.write_with_masks(path, output_path, _convert_masks(masks), ct_path, new_names or {})


def _convert_masks(masks: Mapping[str, sitk.Image]) -> dict[str, Volume]:
    if not masks:
        raise InputError("There are no masks to write.")
    return {name: Volume.from_image(mask) for name, mask in masks.items()}


def _check_dicom_output(output_path: Path, ct_path: Path) -> None:
    """Refuse a CT that cannot be cited, and keep `overwrite` from reaching a CT slice or a clinic's contours."""
    from .dicom.instances import is_own_output

    if find_ct_volume(ct_path):
        raise InputError("A DICOM output must cite a DICOM CT; write a .seg.nrrd or a directory of masks instead.")
    if output_path.is_file() and not (PathInfo(output_path).is_dicom and is_own_output(output_path)):
        raise SourceError(output_path.name, "The file was not drawn by ContourClassifier, so it is not replaced.")


def _write_dicom(masks: Mapping[str, Volume], output_path: Path, ct_path: Path) -> None:
    from .ct.series import find_ct_series

    ct = find_ct_series(ct_path)
    if output_path.name.lower().endswith(DICOM_SEG_SUFFIX):
        from .formats.dicom_seg.writer import write_dicom_seg

        write_dicom_seg(masks, output_path, ct)
    else:
        from .formats.rtstruct.writer import trace_rois, write_rtstruct

        write_rtstruct(trace_rois(masks, ct), output_path, ct)

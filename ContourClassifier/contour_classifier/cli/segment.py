"""`segment`: draw the salivary glands on a CT, and check existing contours against them."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import InputError
from ..tables import format_text_table
from .options import POSITIVE_INTEGER, create_output_option, json_option, model_option, overwrite_option

if TYPE_CHECKING:
    from ..glands import Comparison


@click.command("segment", epilog="CT is a DICOM directory, or a NRRD, NIfTI or MHA file.")
@click.argument("ct_path", type=Path, metavar="CT")
@create_output_option("OUT", "A .seg.nrrd, a SEG (.seg.dcm), an RTSTRUCT (.dcm) or a directory.")
@click.option(
    "--add-to",
    "rtstruct_path",
    type=Path,
    metavar="RTSTRUCT",
    help="Write OUT as a copy of this RTSTRUCT with the glands added.",
)
@click.option(
    "--check", "check_path", type=Path, metavar="PATH", help="A structure set whose glands are compared with ours."
)
@click.option(
    "--picture",
    "picture_path",
    type=Path,
    metavar="PNG",
    help="With --check, show both outlines where they differ most.",
)
@click.option("--cutoff", type=POSITIVE_INTEGER, metavar="N", help="Votes that a voxel needs; by default, 6 of 11.")
@click.option(
    "--votes", "votes_path", type=Path, metavar="NRRD", help="Also write each voxel's votes, as an uncertainty map."
)
@click.option("--fixed-window", is_flag=True, help="Use the paper's base HU windows.")
@model_option
@json_option
@overwrite_option
def segment_ct(
    ct_path: Path,
    output_path: Path | None,
    rtstruct_path: Path | None,
    check_path: Path | None,
    picture_path: Path | None,
    cutoff: int | None,
    votes_path: Path | None,
    fixed_window: bool,
    model: Path | None,
    as_json: bool,
    overwrite: bool,
) -> None:
    """Draw the parotid and submandibular glands on a CT. Without -o, only report."""
    from .. import api, glands, io
    from ..io.atomic import check_output, create_atomic_file, inherit_permissions, write_atomically
    from ..io.ct import read_ct
    from ..io.itk import translate_itk_errors
    from ..io.paths import get_disk_path

    _validate_options(output_path, rtstruct_path, check_path, picture_path, votes_path)
    input_paths = [get_disk_path(path) for path in (ct_path, check_path, rtstruct_path) if path]
    for path in filter(None, (output_path, votes_path, picture_path)):
        check_output(path, *input_paths, overwrite=overwrite)
    if output_path:
        io.check_mask_output(output_path, ct_path, overwrite=overwrite)
    if rtstruct_path and not io.can_add_masks(io.resolve_source(rtstruct_path).format_name):
        raise InputError("--add-to needs an RTSTRUCT.")
    for path in filter(None, (check_path, rtstruct_path)):
        io.check_matches_ct(path, ct_path)
    classified = api.classify(check_path) if check_path else None

    ct, comparisons, notices = read_ct(ct_path), [], []
    with translate_itk_errors("The glands could not be computed on this CT."):
        result = glands.find_glands(ct, model=model, fixed_window=fixed_window)
        if not result.get_cropped_masks(cutoff):
            if as_json:
                print(json.dumps(result.to_dict(), indent=2))
            raise InputError(result.format_summary())
        if check_path and classified is not None:
            comparisons = glands.check_contours(
                result, classified, lambda ids: io.read_masks_on_grid(check_path, ids, ct), cutoff
            )
        if output_path and rtstruct_path:
            masks = result.get_cropped_masks(cutoff)
            notices = io.write_with_masks(rtstruct_path, output_path, masks, ct_path, overwrite=overwrite)
        elif output_path:
            io.write_masks(result.masks(cutoff), output_path, ct_path, overwrite=overwrite)
        with inherit_permissions(*input_paths):
            if votes_path:
                with create_atomic_file(votes_path) as temporary_path:
                    io.write_image(result.vote_map(), temporary_path)
            if picture_path and comparisons:
                from ..glands.picture import render_comparisons

                write_atomically(picture_path, render_comparisons(ct, comparisons))

    if check_path and not comparisons:
        notices.append(
            "The structure set holds none of these glands" + (", so no picture was written." if picture_path else ".")
        )
    if as_json:
        existing = [{"structure": each.structure_name, **each.to_dict()} for each in comparisons]
        print(json.dumps(result.to_dict() | ({"existing": existing} if check_path else {}), indent=2))
    else:
        width = shutil.get_terminal_size((120, 0)).columns - 1
        tables = [_format_comparisons(comparisons, width)] if comparisons else []
        print(result.format_table(width), result.format_summary(), *tables, sep="\n\n")
    for notice in notices:
        click.echo(notice, err=as_json)


def _validate_options(
    output_path: Path | None,
    rtstruct_path: Path | None,
    check_path: Path | None,
    picture_path: Path | None,
    votes_path: Path | None,
) -> None:
    if votes_path and (
        votes_path.suffix.lower() != ".nrrd" or (output_path and votes_path.resolve() == output_path.resolve())
    ):
        raise InputError("The votes need a .nrrd file of their own.")
    if picture_path and not (check_path and picture_path.suffix.lower() == ".png"):
        raise InputError("--picture needs a .png file, and --check with the structure set to show.")
    output_name = output_path.name.lower() if output_path else ""
    if rtstruct_path and (not output_name.endswith(".dcm") or output_name.endswith(".seg.dcm")):
        raise InputError("--add-to needs -o with a .dcm file for the copy of the RTSTRUCT.")


def _format_comparisons(comparisons: "list[Comparison]", width: int) -> str:
    rows = [["Existing", "Gland", "Volume", "Drawn", "Dice", "Hausdorff", "HD95", "Surface Dice", "Result"]]
    for each in comparisons:
        volumes = ["" if cc is None else f"{cc:.1f} cc" for cc in (each.existing_volume_cc, each.drawn_volume_cc)]
        figures = [""] * 4
        if o := each.overlap:
            figures = [f"{o.dice:.2f}", f"{o.hausdorff_mm:.1f} mm", f"{o.hd95_mm:.1f} mm", f"{o.surface_dice:.2f}"]
        rows.append([str(each.structure_name), each.name, *volumes, *figures, "OUTLIER. " * each.outlier + each.reason])
    return format_text_table(rows, width)

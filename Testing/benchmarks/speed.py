"""Times each feature through the API and the command line, beside plastimatch, and how the cost grows.

    python Testing/benchmarks/speed.py DATA [--only naming glands growth]

Warm is a repeated call in one process; cold is the command in a new process. Each time is a median.
"""

import argparse
import itertools
import tracemalloc
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk
from timing import COMMAND, measure_alternately, measure_peak_mb, measure_seconds, print_table, run_command

import contour_classifier as cc
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.io import NewRoi, read_masks_on_grid, write_masks, write_rtstruct
from contour_classifier.io.ct import read_ct

EXPORT_NAMES = ("headneck-rtog", "headneck-eclipse", "lung-xio", "prostate-eclipse", "brain-pinnacle")


def create_other_formats(export_directory, create_path):
    """Label → path, for the contours of one export as a zip, a DICOM SEG and a directory of NIfTI masks."""
    rtstruct_path, ct_path = export_directory / "RS.dcm", export_directory / "CT"
    names = {structure.id: structure.name for structure in cc.read_structure_set(rtstruct_path) if structure.stack}
    masks = {names[id]: mask for id, mask in read_masks_on_grid(rtstruct_path, names, read_ct(ct_path)).items()}
    zip_path, seg_path, nifti_directory = create_path(".zip"), create_path(".seg.dcm"), create_path("")
    with zipfile.ZipFile(zip_path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(rtstruct_path, "RS.dcm")
    write_masks(masks, seg_path, ct_path)
    nifti_directory.mkdir()
    for name, mask in masks.items():
        sitk.WriteImage(mask, nifti_directory / f"{name}.nii.gz")
    paths = {"zip": zip_path, "DICOM SEG": seg_path, "NIfTI masks": nifti_directory}
    return {f"{export_directory.name} as {label}": path for label, path in paths.items()}


def measure_naming(label, path, create_path):
    """plastimatch only converts an RTSTRUCT to masks."""
    suffix = "" if path.is_dir() else ".dcm"
    actions = [
        partial(cc.classify, path),
        partial(run_command, *COMMAND, "classify", path),
        lambda: cc.rename(path, create_path(suffix)),
        lambda: run_command(*COMMAND, "rename", path, "-o", create_path(suffix)),
    ]
    if path.name == "RS.dcm":
        actions.append(
            lambda: run_command("plastimatch", "convert", "--input", path, "--output-ss-img", create_path(".nrrd"))
        )
    warm, cold, rename_warm, rename_cold, *conversion = measure_alternately(actions)
    return [
        label,
        sum(len(structure.stack or ()) for structure in cc.read_structure_set(path)),
        *(f"{seconds:.2f} s" for seconds in (warm, cold, rename_warm, rename_cold)),
        f"{measure_peak_mb(*COMMAND, 'classify', path):.0f} MB",
        "".join(f"{seconds:.2f} s (warm {warm / seconds:.2f}×, cold {cold / seconds:.2f}×)" for seconds in conversion),
    ]


def report_naming(data_directory, create_path):
    paths = {name: data_directory / "rtstruct" / name / "RS.dcm" for name in EXPORT_NAMES}
    paths |= create_other_formats(data_directory / "rtstruct/headneck-rtog", create_path)
    paths["spl, 59 NRRD masks"] = data_directory / "cases/spl/masks"
    paths["whole body, 110 NRRD masks"] = data_directory / "trunk/cases/totalsegmentator-s0327/masks"
    calls = [f"{call}, {state}" for call in ("classify", "rename") for state in ("warm", "cold")]
    rows = [measure_naming(label, path, create_path) for label, path in paths.items()]
    print_table(["set", "slices", *calls, "peak memory", "plastimatch"], rows)


def measure_glands(path, create_path):
    image = read_ct(path)
    return [
        " × ".join(map(str, image.GetSize())),
        f"{measure_seconds(partial(cc.segment_glands, image), 3):.2f} s",
        f"{measure_seconds(lambda: run_command(*COMMAND, 'segment', path, '-o', create_path('.seg.nrrd')), 3):.2f} s",
        f"{measure_peak_mb(*COMMAND, 'segment', path, '-o', create_path('.seg.nrrd')):.0f} MB",
    ]


def report_glands(data_directory, create_path):
    paths = data_directory / "rtstruct/headneck-rtog/CT", data_directory / "cases/openkbp-201/ct.nrrd"
    print_table(["CT", "API, warm", "command, cold", "peak memory"], [measure_glands(p, create_path) for p in paths])


def measure_allocated_bytes(path):
    tracemalloc.start()
    cc.classify(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


def subdivide_contour(contour):
    return np.linspace(contour, np.roll(contour, -1, axis=0), 10, endpoint=False, axis=1).reshape(-1, 3)


def report_growth(data_directory, create_path):
    """The phantom as an RTSTRUCT, against itself with ten times as much of one quantity."""

    def write_rois(rois):
        path = create_path(".dcm")
        write_rtstruct([NewRoi(name, contours) for name, contours in rois], path)
        return path

    base = [(shape.name, shape.contours()) for shape in create_phantom_shapes() if shape.stack]
    enlarged = {
        "structures": [(f"{name} {n}", [c + (n, 0, 0) for c in cs]) for n in range(10) for name, cs in base],
        "points": [(name, list(map(subdivide_contour, contours))) for name, contours in base],
        "slices": [(name, [c + (0, 0, n / 4) for c in contours for n in range(10)]) for name, contours in base],
    }
    base_path, rows = write_rois(base), []
    for quantity, rois in enlarged.items():
        paths = base_path, write_rois(rois)
        pairs = [
            measure_alternately([partial(cc.classify, path) for path in paths]),
            measure_alternately([partial(run_command, *COMMAND, "classify", path) for path in paths]),
            map(measure_allocated_bytes, paths),
        ]
        rows.append([quantity, *(f"{large / small:.1f}×" for small, large in pairs)])
    print_table(["ten times the", "time, warm", "time, cold", "memory"], rows)


def main():
    reports = {"naming": report_naming, "glands": report_glands, "growth": report_growth}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_directory", type=Path, help="the directory with cases/, trunk/ and rtstruct/")
    parser.add_argument("--only", nargs="+", choices=reports, default=list(reports))
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        numbers = itertools.count()
        for name in arguments.only:
            reports[name](
                arguments.data_directory, lambda suffix: Path(temporary_directory, f"{next(numbers)}{suffix}")
            )


if __name__ == "__main__":
    main()

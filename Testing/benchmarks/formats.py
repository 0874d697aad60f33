"""How the time and memory of each file format grow with its size.

Usage: python Testing/benchmarks/formats.py [FORMAT ...]

A structure set is read and copied with one new name, and a CT is read. The usual set has 20 structures on 60 slices of
256 × 256 voxels; the large ones have ten times the slices, or ten times the structures. The usual CT has 60 slices of
512 × 512 voxels. Times are medians in a warm process, and memory is the peak of a fresh one.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import measure_alternately, measure_peak_mb, print_table

from contour_classifier import io
from contour_classifier.io.ct import read_ct

SLICE_COUNT, STRUCTURE_COUNT, GROWTH_FACTOR, REPEAT_COUNT = 60, 20, 10, 3
MATRIX = np.eye(4)


def create_labels(slice_count, structure_count):
    """Return cylinders on a 15 × 15 lattice, each on half of the slices."""
    labels = np.zeros((slice_count, 256, 256), np.uint8)
    disk = np.hypot(*np.ogrid[-7:8, -7:8]) < 7.5
    for index in range(structure_count):
        row, column = (17 * position for position in divmod(index, 15))
        start = index % 4 * slice_count // 8
        labels[start : start + slice_count // 2, row : row + 15, column : column + 15] = disk * (index + 1)
    return labels


def write_ct(format_name, slice_count, directory):
    from support import dicom_files, volume_files

    voxels = np.broadcast_to(volume_files.create_scan((512, 512)), (slice_count, 512, 512))
    if format_name == "ct_nifti":
        return volume_files.save_nifti(volume_files.create_nifti(voxels), directory / "ct.nii")
    slices = dicom_files.create_ct_slices(voxels, [(0, 0, z) for z in range(slice_count)])
    slices = [dicom_files.create_enhanced_ct(slices)] if format_name == "ct_enhanced" else slices
    path = dicom_files.save_slices(slices, directory / "CT")
    return Path(shutil.make_archive(path, "zip", path)) if format_name == "ct_zipped" else path


def process_input(format_name, path):
    if format_name.startswith("ct_"):
        read_ct(path)
        return
    source = io.resolve_source(path)
    first_id = io.read_structure_set(*source).structures[0].id
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory) / (source.path.name + io.get_copy_suffix(source.format_name))
        io.write_renamed(source.path, output_path, {first_id: "Parotid_L"}, format_name=source.format_name)


def measure_format(format_name, writers, directory):
    """Return a table row: the usual time and memory, then their growth with the slices and with the structures."""
    sizes = [(SLICE_COUNT, STRUCTURE_COUNT), (SLICE_COUNT * GROWTH_FACTOR, STRUCTURE_COUNT)]
    sizes += [(SLICE_COUNT, STRUCTURE_COUNT * GROWTH_FACTOR)] * (format_name in writers)
    paths = []
    for index, (slice_count, structure_count) in enumerate(sizes):
        if format_name in writers:
            labels, names = create_labels(slice_count, structure_count), [f"ROI {n}" for n in range(structure_count)]
            paths.append(writers[format_name](labels, names, MATRIX, directory / str(index)))
        else:
            paths.append(write_ct(format_name, slice_count, directory / str(index)))
    seconds = measure_alternately([lambda path=path: process_input(format_name, path) for path in paths], REPEAT_COUNT)
    peaks_mb = [measure_peak_mb(sys.executable, __file__, "--process", format_name, path) for path in paths]
    growth = [f"{s / seconds[0]:.1f}, {mb / peaks_mb[0]:.1f}" for s, mb in zip(seconds[1:], peaks_mb[1:], strict=True)]
    return [format_name, f"{seconds[0]:.2f} s, {peaks_mb[0]:.0f} MB", *growth, ""][:4]


def main(arguments):
    if arguments[:1] == ["--process"]:
        process_input(arguments[1], Path(arguments[2]))
        return
    sys.path.append(str(Path(__file__).parents[1]))
    from support.sample_sets import WRITERS

    rows = []
    for format_name in arguments or [*WRITERS, "ct_series", "ct_enhanced", "ct_zipped", "ct_nifti"]:
        with tempfile.TemporaryDirectory() as directory:
            rows.append(measure_format(format_name, WRITERS, Path(directory)))
    print_table(["format", "usual size", "10 × slices: time, memory", "10 × structures: time, memory"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])

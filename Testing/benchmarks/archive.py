"""How many structure sets an hour `contour-classifier batch` curates, and in how much memory.

    python Testing/benchmarks/archive.py DATA [--sets 100 1000] [--baseline PYTHON]

The archive repeats the exported RTSTRUCTs and the head-and-neck test cases, written as RTSTRUCTs with nonstandard
names. A run caches nothing between sets, so a repeated set costs what a new patient would. `--baseline` also curates
each archive with the release that another environment's interpreter has installed.
"""

import argparse
import shutil
import sys
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from timing import print_table

from contour_classifier.cases import find_cases
from contour_classifier.io import NewRoi, read_native_masks, read_structure_set, write_rtstruct
from contour_classifier.io.grid import Volume
from contour_classifier.io.outlines import trace_outlines

SAMPLING_INTERVAL_S = 0.25


def convert_to_rtstruct(mask_directory, output_path):
    names = {structure.id: structure.name for structure in read_structure_set(mask_directory)}
    rois = []
    for id, mask in read_native_masks(mask_directory, names, None).items():
        volume = Volume.from_image(mask)
        matrix = volume.ijk_to_lps_mm
        contours = [
            polygon @ matrix[:3, :2].T + matrix[:3, 2] * k + matrix[:3, 3]
            for k, plane in enumerate(volume.voxels)
            for polygon in trace_outlines(plane)
        ]
        rois.append(NewRoi(names[id].replace("_", " ").lower()[:64], contours))
    write_rtstruct(rois, output_path)
    return output_path


def collect_rtstructs(data_directory, output_directory):
    cases = [case for case in find_cases(data_directory) if case.split == "test" and not case.collection]
    converted = [convert_to_rtstruct(case.path, output_directory / f"{case.name}.dcm") for case in cases]
    return sorted(data_directory.glob("rtstruct/*/RS.dcm")) + converted


def measure_batch(python, archive_directory, output_directory):
    """The seconds that the command takes, and the peak of the memory of all its processes together."""
    command = [python, "-m", "contour_classifier", "batch", archive_directory, "-o", output_directory]
    start, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(SAMPLING_INTERVAL_S)
    if process.returncode:
        sys.exit(f"The command exited with status {process.returncode}.")
    return time.perf_counter() - start, peak_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_directory", type=Path, help="the directory with cases.json and rtstruct/")
    parser.add_argument("--sets", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--baseline", metavar="PYTHON", help="the interpreter of an environment with another release")
    arguments = parser.parse_args()
    interpreters = {"current": sys.executable} | ({"baseline": arguments.baseline} if arguments.baseline else {})
    rows = []
    with TemporaryDirectory() as temporary_directory:
        paths = collect_rtstructs(arguments.data_directory, Path(temporary_directory))
        for set_count in arguments.sets:
            archive_directory = Path(temporary_directory, f"archive-{set_count}")
            for number, path in zip(range(set_count), cycle(paths), strict=False):
                (archive_directory / f"patient-{number}").mkdir(parents=True)
                shutil.copyfile(path, archive_directory / f"patient-{number}" / "RS.dcm")
            for release, python in interpreters.items():
                output_directory = Path(temporary_directory, f"{release}-{set_count}")
                seconds, peak_bytes = measure_batch(python, archive_directory, output_directory)
                rerun_seconds, _ = measure_batch(python, archive_directory, output_directory)
                figures = f"{seconds:.1f} s", f"{set_count / seconds * 3600:,.0f}", f"{peak_bytes / 1e6:.0f} MB"
                rows.append([release, f"{set_count:,}", *figures, f"{rerun_seconds:.1f} s"])
    print_table(["release", "sets", "time", "sets an hour", "peak memory", "rerun, nothing changed"], rows)


if __name__ == "__main__":
    main()

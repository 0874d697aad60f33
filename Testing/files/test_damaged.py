"""Whatever is wrong with a file, it is read or refused in one sentence, and never partly copied."""

import gzip
import os
import random
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pydicom
import pytest
from pydicom import uid

from contour_classifier import io
from contour_classifier.errors import InputError
from contour_classifier.io.ct import read_ct
from contour_classifier.io.dicom import elements
from contour_classifier.io.formats.rtstruct import reader
from support.dicom_files import (
    create_circle,
    create_contour,
    create_ct_slices,
    create_cylinder,
    create_enhanced_ct,
    create_rtstruct,
    save_dataset,
    set_undefined_lengths,
)
from support.sample_sets import WRITERS, get_copy_path, write_sample
from support.volume_files import DEFAULT_MATRIX, create_box, create_scan, save_volume

DAMAGED_FILE_COUNT = 500
MEMORY_CAP_BYTES = 1_500_000_000
ODD_VALUES = [b"NaN", b"inf", b"1e308", b"-1", b"0", b"99999999", b"\\", b" ", b"\0\0\0\0", b"\xff\xff\xff\xff"]
SMALL_LABELS = create_box((0, 1, 1), (2, 3, 3), 1, (3, 6, 6)) + create_box((1, 3, 3), (2, 5, 5), 2, (3, 6, 6))
FORMAT_WRITERS = {
    "rtstruct": ["rtstruct", "explicit_rtstruct", "delimited_rtstruct"],
    "dicom_seg": ["binary_seg", "fractional_seg", "label_map_seg"],
    "nifti": ["nifti", "nifti_2", "one_hot_nifti"],
    "nrrd": ["seg_nrrd", "nrrd", "nhdr"],
    "metaimage": ["mha", "mhd"],
    "zip": ["zipped_rtstruct", "zipped_seg_nrrd", "zipped_masks"],
    "dicomdir": ["dicomdir"],
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def write_small_set(writer_name, directory):
    if writer_name in WRITERS:
        return WRITERS[writer_name](SMALL_LABELS, ["lt par", "cord"], DEFAULT_MATRIX, directory)
    dataset = pydicom.dcmread(write_small_set("rtstruct", directory))
    dataset = set_undefined_lengths(dataset) if writer_name.startswith("delimited") else dataset
    return save_dataset(dataset, directory / "RS.dcm", uid.ExplicitVRLittleEndian)


def create_damaged_bytes(data, rng):
    offset, length, odd_value = rng.randrange(len(data)), rng.choice([1, 2, 8, 100]), rng.choice(ODD_VALUES)
    return data[:offset] + rng.choice(
        [
            b"",
            data[offset + length :],
            rng.randbytes(length) + data[offset + length :],
            bytes(length) + data[offset + length :],
            odd_value + data[offset + len(odd_value) :],
            data[offset : offset + length] + data[offset:],
            bytes([data[offset] ^ 1 << rng.randrange(8)]) + data[offset + 1 :],
        ]
    )


def iterate_damaged_inputs(paths, seed):
    """Yield each of `paths` in turn, while one file in its directory is damaged."""
    rng = random.Random(seed)
    files = {path: sorted(file for file in path.parent.rglob("*") if file.is_file()) for path in paths}
    for index in range(DAMAGED_FILE_COUNT):
        path = paths[index % len(paths)]
        file = rng.choice(files[path])
        data = file.read_bytes()
        is_inside_gzip = file.name.endswith(".nii.gz") and rng.random() < 0.7
        damaged = (
            gzip.compress(create_damaged_bytes(gzip.decompress(data), rng))
            if is_inside_gzip
            else create_damaged_bytes(data, rng)
        )
        file.write_bytes(damaged)
        os.utime(file, ns=(index, index))
        yield path
        file.write_bytes(data)


def assert_clear_message(error):
    assert str(error).endswith(".") and "\n" not in str(error) and "Testcase" not in str(error)


def summarize_structures(path):
    return sorted(
        (item.name, item.stack.occupancy.tobytes() if item.stack else b"") for item in io.read_structures(path)
    )


@pytest.mark.parametrize("family", FORMAT_WRITERS)
def test_damaged_sets_are_refused_or_copied_whole(tmp_path, monkeypatch, family):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    paths = [write_small_set(name, tmp_path / name) for name in FORMAT_WRITERS[family]]
    outcomes, output_directory = Counter(), tmp_path / "output"
    for given_path in iterate_damaged_inputs(paths, family):
        try:
            path, format_name = io.resolve_source(given_path)
            io.read_metadata(path, format_name)
            structures = io.read_structure_set(path, format_name).structures
            copy_path = get_copy_path(path, format_name, output_directory)
            io.write_renamed(
                path, copy_path, {item.id: "Parotid_R" for item in structures[:1]}, format_name=format_name
            )
        except InputError as error:
            assert_clear_message(error)
            assert not list(output_directory.glob("*"))
            outcomes["refused"] += 1
        else:
            names = ["Parotid_R", *(item.name for item in structures[1:])]
            voxels = [item.stack.occupancy.tobytes() if item.stack else b"" for item in structures]
            assert summarize_structures(copy_path) == sorted(zip(names, voxels, strict=False))
            shutil.rmtree(output_directory)
            outcomes["copied"] += 1
    assert min(outcomes["refused"], outcomes["copied"]) > DAMAGED_FILE_COUNT / 25, outcomes


def test_damaged_enhanced_cts_are_refused_or_read(tmp_path):
    slices = create_ct_slices(create_scan((2, 4, 4)), [(0, 0, 0), (0, 0, 2)], SeriesInstanceUID="2.25.7")
    outcomes = Counter()
    for path in iterate_damaged_inputs([save_dataset(create_enhanced_ct(slices), tmp_path / "CT.dcm")], "ct"):
        try:
            outcomes[read_ct(path).GetDimension()] += 1
        except InputError as error:
            assert_clear_message(error)
            outcomes["refused"] += 1
    assert outcomes.keys() == {3, "refused"}


@pytest.mark.parametrize(
    ("target", "name", "replacement", "error_type"),
    [
        (pydicom.Dataset, "get_item", lambda self, key: self.get(key), TypeError),  # as in pydicom 2.4
        (elements, "convert_encodings", lambda: None, TypeError),
        (elements, "decode_bytes", lambda *arguments: elements.undefined, AttributeError),
        (reader, "parse_roi_number", lambda value: {}[value], KeyError),
    ],
)
def test_a_programming_error_is_not_reported_as_damage(tmp_path, monkeypatch, target, name, replacement, error_type):
    path = save_dataset(create_rtstruct({"Œil": create_cylinder()}, SpecificCharacterSet="ISO_IR 192"), tmp_path / "RS")
    monkeypatch.setattr(target, name, replacement)
    with pytest.raises(error_type):
        io.read_structure_set(path)


def test_too_many_slices_are_refused_before_any_is_filled(tmp_path, monkeypatch):
    path = write_sample("rtstruct", tmp_path)
    monkeypatch.setattr("contour_classifier.geometry.limits.MAX_PLANES_PER_SET", 14)
    with pytest.raises(InputError, match="15 contoured slices"):
        next(io.read_structures(path))


def write_too_many_points(path):
    dataset = create_rtstruct({"body": create_cylinder()})
    dataset.ROIContourSequence[0].ContourSequence[0].add_new("ContourData", "OB", b"1\\2\\3\\" * 5_000_001)
    save_dataset(dataset, path)


def write_too_many_contours(path):
    save_dataset(create_rtstruct({"body": create_cylinder()}), path)
    path.write_bytes(path.read_bytes() + b"\x07\x30\x00\x10\xff\xff\xff\xff" + b"\xfe\xff\x00\xe0\0\0\0\0" * 600_000)


def write_too_large_file(path):
    os.truncate(save_dataset(create_rtstruct({"body": create_cylinder()}), path), 600_000_000)


def write_too_many_voxels(path):
    path.write_bytes(b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 5000 5000 5000\nencoding: raw\n\n")


OVER_A_LIMIT = {
    "rois.dcm": (lambda path: save_dataset(create_rtstruct([("roi", [])] * 1001), path), "1,001 structures"),
    "points.dcm": (write_too_many_points, "points in one structure"),
    "contours.dcm": (write_too_many_contours, "contours and other items"),
    "size.dcm": (write_too_large_file, "600 megabytes"),
    "extent.dcm": (
        lambda path: save_dataset(create_rtstruct({"body": [create_contour(create_circle(2000))]}), path),
        "3 m across",
    ),
    "voxels.nrrd": (write_too_many_voxels, "voxels in the file"),
    "labels.nrrd": (lambda path: save_volume(np.arange(4008).reshape(2, 2, -1) // 4, path), "1,001 label values"),
}


def test_sets_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    resource = pytest.importorskip("resource")
    for name, (write, _) in OVER_A_LIMIT.items():
        write(tmp_path / name)
    script = """
import sys
from contour_classifier import InputError, io
for path in sys.argv[1:]:
    try:
        print(io.read_structure_set(path))
    except InputError as error:
        print(error)
"""

    def set_memory_limit():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script, *OVER_A_LIMIT]
    lines = subprocess.check_output(command, cwd=tmp_path, env=env, preexec_fn=set_memory_limit, text=True).splitlines()
    for line, (_, message) in zip(lines, OVER_A_LIMIT.values(), strict=True):
        assert message in line

"""What every format promises, and what adding one takes."""

import json
import os
import pickle
from functools import cache

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import contour_classifier as cc
from contour_classifier import io
from contour_classifier.anatomy.organs import swap_side
from contour_classifier.batch import curate_archive
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.errors import InputError
from contour_classifier.io.formats.table import FORMAT_MODULES
from contour_classifier.io.grid import rasterize_geometry
from support.archives import run_in_process
from support.sample_sets import SAMPLE_LABELS, SAMPLE_NAMES, WRITERS, get_copy_path, write_sample
from support.volume_files import create_image

NEW_NAMES = {"lt par": "Parotid_L", "cord": "SpinalCord"}


def read_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_geometry(path):
    structures = io.read_structure_set(path)
    return {item.name: (item.stack.occupancy.tobytes(), item.stack.bounds_lps_mm.tolist()) for item in structures}


def test_the_samples_cover_every_format(tmp_path):
    formats = {io.resolve_source(write_sample(name, tmp_path / name)).format_name for name in WRITERS}
    assert formats == FORMAT_MODULES.keys()


@pytest.mark.parametrize("writer_name", WRITERS)
def test_read_rename_read_again_and_restore(tmp_path, writer_name):
    given_path = write_sample(writer_name, tmp_path / "input")
    input_contents = read_contents(tmp_path / "input")
    path, format_name = io.resolve_source(given_path)
    ids = {structure.name: structure.id for structure in io.read_structure_set(given_path)}
    masks = io.read_masks_on_grid(given_path, ids.values(), create_image(SAMPLE_LABELS))
    for label, name in enumerate(SAMPLE_NAMES, start=1):
        assert np.array_equal(sitk.GetArrayFromImage(masks[ids[name]]), label == SAMPLE_LABELS), name
    assert io.read_native_masks(given_path, [ids["cord"]], masks[ids["cord"]])[ids["cord"]].GetSize() == (4, 4, 7)

    new_names = {ids[old]: new for old, new in NEW_NAMES.items()}
    copy_path = get_copy_path(path, format_name, tmp_path / "renamed")
    notices = io.write_renamed(given_path, copy_path, new_names)
    assert read_geometry(copy_path) == {NEW_NAMES.get(name, name): value for name, value in read_geometry(path).items()}
    assert not any(name in notice for name in (*NEW_NAMES, *NEW_NAMES.values()) for notice in notices)
    assert io.compute_checksum(copy_path) != io.compute_checksum(path) == io.compute_checksum(given_path)
    assert set(io.list_disk_files(given_path)) <= input_contents.keys()

    copy_ids = io.get_renamed_ids(new_names, format_name)
    restored_path = tmp_path / "restored" / copy_path.name
    io.write_renamed(copy_path, restored_path, {copy_ids[ids[old]]: old for old in NEW_NAMES}, restore=True)
    assert read_geometry(restored_path) == read_geometry(path)
    assert read_contents(tmp_path / "input") == input_contents


@pytest.mark.parametrize("writer_name", WRITERS)
def test_a_refused_copy_leaves_nothing_and_spares_the_input(tmp_path, writer_name):
    path, format_name = io.resolve_source(write_sample(writer_name, tmp_path / "input"))
    first_id, copy_path = io.read_structure_set(path).structures[0].id, get_copy_path(path, format_name, tmp_path)
    assert io.check_new_names(path, {first_id: "Smith\nJohn"}).keys() == {first_id}
    for new_names in ({first_id: "Smith\nJohn"}, {"Smith": "Brain"}):
        with pytest.raises(InputError, match="Smith") as caught:
            io.write_renamed(path, copy_path, new_names)
        assert "Smith" not in io.get_redacted_message(pickle.loads(pickle.dumps(caught.value)))
    for input_file in io.list_disk_files(path):
        with pytest.raises(InputError, match="would replace an input"):
            io.write_renamed(path, input_file, {first_id: "Brain"}, overwrite=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "input"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no paths that are not Unicode")
@pytest.mark.parametrize("writer_name", WRITERS)
def test_a_path_that_is_not_utf8(tmp_path, writer_name):
    relative_path = write_sample(writer_name, tmp_path / "input").relative_to(tmp_path / "input")
    directory = (tmp_path / "input").rename(tmp_path / os.fsdecode("Prüfung".encode("latin-1")))
    path, format_name = io.resolve_source(directory / relative_path)
    copy_path = get_copy_path(path, format_name, directory / "output")
    io.write_renamed(path, copy_path, {})
    assert read_geometry(copy_path).keys() == set(SAMPLE_NAMES)


@pytest.mark.parametrize("writer_name", ["rtstruct", "binary_seg"])
def test_a_pydicom_dataset_is_read_like_its_file(tmp_path, writer_name):
    path = write_sample(writer_name, tmp_path)
    dataset = pydicom.dcmread(path)
    assert str(dataset) and read_geometry(dataset) == read_geometry(path)
    assert dataset == pydicom.dcmread(path)
    metadata = io.read_metadata(path)
    assert (metadata.patient_id, metadata.frames_of_reference) == ("ID4711", {"2.25.1"})


@cache
def create_phantom_labels():
    organs = ["Brainstem", "Bone_Mandible", *(f"{root}_{side}" for root in ("Eye", "Parotid") for side in "LR")]
    stacks = {shape.organ: shape.stack for shape in create_phantom_shapes() if shape.organ in organs}
    bounds = np.vstack([stack.bounds_lps_mm for stack in stacks.values()])
    matrix = np.diag([2.5, 3, 3.5, 1])
    matrix[:3, 3] = bounds.min(axis=0).round() - 5
    labels = np.zeros((np.ptp(bounds, axis=0) / matrix.diagonal()[:3] + 5).astype(int)[::-1], np.uint8)
    for label, stack in enumerate(stacks.values(), start=1):
        mask = rasterize_geometry(stack, matrix, labels.shape)
        labels[mask.find_box(matrix)][mask.voxels] = label
    return labels, matrix, stacks


@pytest.mark.parametrize("writer_name", [name for name in WRITERS if not name.startswith("zipped")])
@settings(max_examples=4)
@given(axis_order=st.permutations(range(3)), flipped_axes=st.sets(st.integers(0, 2), min_size=1))
def test_every_organ_keeps_its_side_in_any_axis_order(tmp_path_factory, writer_name, axis_order, flipped_axes):
    labels, matrix, stacks = create_phantom_labels()
    labels, matrix = labels.T.transpose(axis_order), matrix[:, [*axis_order, 3]]
    for axis in flipped_axes:
        matrix[:, 3] += matrix[:, axis] * (labels.shape[axis] - 1)
        matrix[:, axis] *= -1
    labels = np.ascontiguousarray(np.flip(labels, tuple(flipped_axes)).T)
    organs = {f"Segment_{number}": organ for number, organ in enumerate(stacks, start=1)}
    path = WRITERS[writer_name](labels, list(organs), matrix, tmp_path_factory.mktemp("phantom"))

    structures = io.read_structure_set(path)
    assert sorted(structure.name for structure in structures) == list(organs)
    for structure in structures:
        expected = stacks[organs[structure.name]].center_lps_mm
        assert structure.stack.center_lps_mm == pytest.approx(expected, abs=2.5), organs[structure.name]
    if writer_name in ("rtstruct", "binary_seg", "nifti"):
        sided = {organs[entry.name]: entry.organ for entry in cc.classify(structures) if organs[entry.name][-2] == "_"}
        assert any(organ == predicted for organ, predicted in sided.items())
        assert not any(predicted == swap_side(organ) for organ, predicted in sided.items())


TOY_FORMAT = '''
"""JSON with a patient's name and, for each ROI, a name and contours."""

import json

import numpy as np

from contour_classifier.geometry import Structure, create_stack_from_contours
from contour_classifier.io import paths
from contour_classifier.io.atomic import write_atomically
from contour_classifier.io.formats.base import SourceMetadata, StructureSetFormat


class ToyFormat(StructureSetFormat):
    def matches_path(self, info):
        return info.path.suffix == ".toy"

    def read_structures(self, path):
        for roi_id, roi in json.loads(paths.read_bytes(path))["rois"].items():
            yield Structure(roi_id, roi["name"], create_stack_from_contours(list(map(np.array, roi["contours"]))))

    def read_metadata(self, path):
        return SourceMetadata(patient_name=json.loads(paths.read_bytes(path))["patient"])

    def write_renamed(self, path, output_path, new_names, restore):
        document = json.loads(paths.read_bytes(path))
        for roi_id, name in new_names.items():
            document["rois"][roi_id]["name"] = name
        write_atomically(output_path, json.dumps(document).encode())
        return []


FORMAT = ToyFormat()
'''


def test_a_format_in_one_new_module_is_curated_in_an_archive(tmp_path, monkeypatch):
    (tmp_path / "toy_format.py").write_text(TOY_FORMAT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(FORMAT_MODULES, "toy", "toy_format")
    run_in_process(monkeypatch)

    rois = {
        str(number): {"name": shape.name, "contours": [contour.tolist() for contour in shape.contours()]}
        for number, shape in enumerate(create_phantom_shapes(12))
    }
    rois["0"]["name"] = "Testcase body"
    (tmp_path / "archive" / "p1").mkdir(parents=True)
    (tmp_path / "archive" / "p1" / "set.toy").write_text(json.dumps({"patient": "Testcase^Example", "rois": rois}))
    summary = curate_archive(tmp_path / "archive", tmp_path / "output", workers=1)

    assert not summary.failures
    names = [structure.name for structure in io.read_structure_set(tmp_path / "output" / "p1" / "set.toy")]
    assert "Parotid_L" in names and "lt par" not in names
    assert all("Testcase" not in (tmp_path / "output" / name).read_text() for name in ("report.html", "audit.jsonl"))

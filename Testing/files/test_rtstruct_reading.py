import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial.transform import Rotation

from contour_classifier.errors import InputError
from contour_classifier.io import read_structure_set
from contour_classifier.io.formats.rtstruct import read_rois
from support.dicom_files import (
    create_circle,
    create_contour,
    create_cylinder,
    create_item,
    create_patient,
    create_rtstruct,
    save_dataset,
    set_undefined_lengths,
)


@pytest.fixture
def read_dataset(tmp_path):
    return lambda dataset: read_structure_set(save_dataset(dataset, tmp_path / "RS.dcm")).structures


def test_sequences_are_joined_by_roi_number_in_any_order(read_dataset):
    dataset = create_rtstruct(
        {
            "left": create_cylinder(center=(40, 0)),
            "empty": [],
            "missing": create_cylinder(),
            "right": create_cylinder(5),
        }
    )
    del dataset.ROIContourSequence[1].ContourSequence
    dataset.ROIContourSequence = [dataset.ROIContourSequence[index] for index in (3, 1, 0)]
    dataset.RTROIObservationsSequence[0].RTROIInterpretedType = "GTV"
    dataset.RTROIObservationsSequence.reverse()
    left, empty, missing, right = read_dataset(dataset)
    assert [(s.id, s.name) for s in (left, empty, right)] == [("1", "left"), ("2", "empty"), ("4", "right")]
    assert empty.stack is None and missing.stack is None and not empty.is_point_or_line
    assert [s.interpreted_type for s in (left, empty, missing, right)] == ["GTV", "", "", ""]
    assert left.stack.center_lps_mm == pytest.approx([40, 0, 4.5], abs=0.1)
    assert right.stack.volume_cc == pytest.approx(left.stack.volume_cc / 4, rel=0.02)


def test_points_and_open_contours_are_ignored(read_dataset):
    specks = [
        np.array([[90.0, 0, 12]]),
        np.array([[90.0, 0, 15], [95, 0, 15]]),
        create_contour(create_circle(50), "OPEN_PLANAR"),
    ]
    rois = {
        "point": [create_contour(np.zeros((1, 3)), "POINT")],
        "wire": [create_contour(create_circle(), "OPEN_NONPLANAR")],
        "organ": create_cylinder() + specks,
        "clean": create_cylinder(),
    }
    point, wire, organ, clean = read_dataset(create_rtstruct(rois))
    assert point.stack is None and wire.stack is None
    assert [s.is_point_or_line for s in (point, wire, organ)] == [True, True, False]
    assert np.array_equal(organ.stack.occupancy, clean.stack.occupancy)


def test_every_way_of_storing_a_hole_gives_one_shape(read_dataset):
    outer, inner = create_cylinder(20), create_cylinder(10)
    rois = {
        "nested": outer + inner,
        "keyhole": [np.vstack([a, a[:1], b[:1], b[::-1]]) for a, b in zip(outer, inner, strict=True)],
        "xor": [create_contour(points, "CLOSEDPLANAR_XOR") for points in outer + inner],
        "repeated": outer + inner + outer,
    }
    nested, *others = read_dataset(create_rtstruct(rois))
    assert nested.stack.volume_cc == pytest.approx(np.pi * 300 * 12 / 1000, rel=0.03)
    for other in others:
        assert np.abs(other.stack.occupancy.astype(int) - nested.stack.occupancy).max() <= 1, other.name


@pytest.mark.parametrize("heights", [(0, 3, 6, 12, 18, 21), (0, 3, 9, 12, 15, 18, 21), (0, 6, 12, 18, 21)])
def test_each_plane_keeps_its_own_position(read_dataset, heights):
    [structure] = read_dataset(create_rtstruct({"organ": create_cylinder(heights=heights)}))
    assert structure.stack.z_mm.tolist() == list(heights)
    assert structure.stack.length_mm == pytest.approx(24)


def test_planes_are_grouped_with_a_tolerance(read_dataset):
    [structure] = read_dataset(
        create_rtstruct({"pair": [create_circle(5, (0, 0, 2.4991)), create_circle(5, (20, 0, 2.4992))]})
    )
    assert len(structure.stack) == 1


@pytest.mark.parametrize("position", ["HFS", "HFP", "FFS"])
@pytest.mark.parametrize("tilt", [0, 15, 90])
def test_position_comes_from_patient_coordinates(read_dataset, position, tilt):
    ball = [create_circle(np.sqrt(15**2 - z**2), (0, 0, z)) for z in range(-14, 15, 2)]
    turned = [Rotation.from_euler("x", tilt, degrees=True).apply(c)[::-1] + np.array([40, -20, 7]) for c in ball[::-1]]
    [structure] = read_dataset(create_rtstruct({"ball": turned}, PatientPosition=position))
    assert structure.stack.center_lps_mm == pytest.approx([40, -20, 7], abs=0.5)
    assert structure.stack.volume_cc == pytest.approx(14.1, rel=0.06)


def test_names_are_text_and_structures_are_keyed_by_number(read_dataset):
    names = ["twin", "twin", "", "a/b|c", '"=1+1" <b>\'', "Œil gauche", "back\\slash"]
    structures = read_dataset(
        create_rtstruct([(name, create_cylinder()) for name in names], SpecificCharacterSet="ISO_IR 192")
    )
    assert [(s.id, s.name) for s in structures] == [(str(n), name) for n, name in enumerate(names, start=1)]


def test_stale_image_references_need_no_ct(read_dataset):
    dataset = create_rtstruct({"organ": create_cylinder()})
    for drawn in dataset.ROIContourSequence[0].ContourSequence:
        drawn.ContourImageSequence = [create_item(ReferencedSOPInstanceUID="2.25.404")]
    assert len(read_dataset(dataset)[0].stack) == 4


def test_each_roi_keeps_its_frame_of_reference(read_dataset):
    dataset = create_rtstruct({"ct": create_cylinder(), "mr": create_cylinder()})
    dataset.StructureSetROISequence[1].ReferencedFrameOfReferenceUID = "2.25.9"
    assert [s.frame_of_reference for s in read_dataset(dataset)] == ["2.25.1", "2.25.9"]
    del dataset.StructureSetROISequence[1].ReferencedFrameOfReferenceUID
    assert [s.frame_of_reference for s in read_dataset(dataset)] == ["2.25.1", "2.25.1"]


def test_a_directory_stands_for_its_one_set_and_lists_several(tmp_path):
    save_dataset(create_rtstruct({"organ": create_cylinder()}), tmp_path / "first")
    plan = create_patient(SOPClassUID=uid.RTPlanStorage, Modality="RTPLAN")
    plan.ReferencedStructureSetSequence = [create_item(ReferencedSOPClassUID=uid.RTStructureSetStorage)]
    save_dataset(plan, tmp_path / "RP.dcm")
    assert len(read_structure_set(tmp_path)) == 1
    save_dataset(create_rtstruct({"organ": create_cylinder()}), tmp_path / "second.dcm")
    with pytest.raises(InputError, match=r"first, second\.dcm"):
        read_structure_set(tmp_path)


@pytest.mark.parametrize(("sop_class", "modality"), [(uid.RTPlanStorage, "RTPLAN"), (uid.MRImageStorage, "MR")])
def test_other_dicom_is_named_in_the_refusal(read_dataset, sop_class, modality):
    with pytest.raises(InputError, match=f"{modality}, not a structure set"):
        read_dataset(create_patient(SOPClassUID=sop_class, Modality=modality))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"0\\0\\0\\NaN\\0\\0\\5\\5\\0 ", "not numbers"),
        (b"0\\0\\0\\1,5\\0\\0\\5\\5\\0 ", "not numbers"),
        (b"0\\0\\0\\9\\0\\0\\5\\5 ", "threes"),
        (b"0\\0\\0\\1e30\\0\\0\\5\\5\\0", "from the origin"),
        (b"0\\0\\0\\9000\\0\\0\\5\\5\\0", "across"),
    ],
)
def test_impossible_coordinates_are_refused(read_dataset, data, message):
    dataset = create_rtstruct({"organ": create_cylinder()})
    dataset.ROIContourSequence[0].ContourSequence[1].add_new("ContourData", "OB", data)
    with pytest.raises(InputError, match=message):
        read_dataset(dataset)


def test_two_rois_with_one_number_are_refused(read_dataset):
    dataset = create_rtstruct({"a": create_cylinder(), "b": create_cylinder()})
    dataset.StructureSetROISequence[1].ROINumber = 1
    with pytest.raises(InputError, match="number 1"):
        read_dataset(dataset)


@pytest.mark.parametrize("undefined_length", [False, True])
def test_a_file_cut_anywhere_is_said_to_be_cut_short(tmp_path, undefined_length):
    dataset = create_rtstruct({"a": create_cylinder(count=4), "b": create_cylinder(count=4)})
    dataset = set_undefined_lengths(dataset) if undefined_length else dataset
    whole = save_dataset(dataset, tmp_path / "RS.dcm").read_bytes()
    for length in [*range(400, len(whole), 3), whole.rindex(b"\x06\x30\x80\x00")]:
        (tmp_path / "RS.dcm").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            read_structure_set(tmp_path / "RS.dcm")


@given(st.lists(st.floats(-500, 500), min_size=3, max_size=3), st.sampled_from(["{:.2f}", " {:+.3f}", "{:.6E} "]))
def test_coordinates_are_read_as_pydicom_reads_them(tmp_path_factory, center, spelling):
    dataset = create_rtstruct({"organ": create_cylinder(heights=[0])})
    data = "\\".join(map(spelling.format, create_circle(center=center).ravel())).encode()
    dataset.ROIContourSequence[0].ContourSequence[0].add_new("ContourData", "OB", data + b" " * (len(data) % 2))
    path = save_dataset(dataset, tmp_path_factory.getbasetemp() / "spelling.dcm")
    [roi] = read_rois(path)
    expected = pydicom.dcmread(path).ROIContourSequence[0].ContourSequence[0].ContourData
    assert roi.contours_lps_mm[0].ravel().tolist() == list(expected)


def test_a_complete_file_may_omit_its_observations(read_dataset):
    dataset = create_rtstruct({"organ": create_cylinder()}, ApprovalStatus="UNAPPROVED")
    del dataset.RTROIObservationsSequence
    assert len(read_dataset(dataset)[0].stack) == 4


def test_sequences_stored_as_un_in_an_explicit_file(tmp_path):
    dataset = create_rtstruct({"organ": create_cylinder()})
    implicit = pydicom.dcmread(save_dataset(dataset, tmp_path / "implicit.dcm"))
    dataset.add_new(0x30060039, "OB", implicit.get_item("ROIContourSequence").value)
    path = save_dataset(dataset, tmp_path / "RS.dcm", uid.ExplicitVRLittleEndian)
    path.write_bytes(path.read_bytes().replace(b"\x06\x30\x39\x00OB", b"\x06\x30\x39\x00UN"))
    assert len(read_structure_set(path).structures[0].stack) == 4

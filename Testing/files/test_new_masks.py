import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydicom import uid

from contour_classifier.errors import InputError
from contour_classifier.io import read_masks_on_grid, read_structure_set, write_masks, write_with_masks
from contour_classifier.io.ct import read_ct
from contour_classifier.io.outlines import trace_outlines
from support.dicom_files import (
    FRAME,
    create_ct_slices,
    create_cylinder,
    create_enhanced_ct,
    create_rtstruct,
    get_dciodvfy_errors,
    rasterize_with_plastimatch,
    read_raw_elements,
    read_roi_names,
    save_ct,
    save_dataset,
    save_slices,
    set_undefined_lengths,
)
from support.volume_files import create_box, create_scan, save_volume

SHAPE = (8, 20, 24)
VOXELS = {
    "Parotid_L": create_box((2, 3, 12), (6, 16, 22)) - create_box((3, 6, 15), (5, 10, 19)),
    "Parotid_R": create_box((0, 0, 0), (3, 5, 5)) + create_box((1, 10, 2), (2, 11, 3)),
    "Glnd_Submand_L": create_box((4, 12, 10), (8, 20, 16)),
}
POSITIONS = [(-100.123456, -7.7, 2.5 * k - 300) for k in range(SHAPE[0])]
PATIENT = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Prüfung^試験"}


def create_masks(ct):
    masks = {name: sitk.GetImageFromArray(voxels) for name, voxels in VOXELS.items()}
    for mask in masks.values():
        mask.CopyInformation(ct)
    return masks


@pytest.fixture
def ct_directory(tmp_path):
    return save_ct(tmp_path / "CT", create_scan(), POSITIONS, spacing=(0.9765625, 1.171875), **PATIENT)


@pytest.mark.parametrize("name", ["glands.seg.nrrd", "glands.dcm", "glands.seg.dcm", "glands"])
def test_masks_come_back_voxel_for_voxel(ct_directory, tmp_path, name):
    ct = read_ct(ct_directory)
    write_masks(create_masks(ct), tmp_path / name, ct_directory)
    names = {structure.id: structure.name for structure in read_structure_set(tmp_path / name)}
    assert set(names.values()) == set(VOXELS)
    for structure_id, mask in read_masks_on_grid(tmp_path / name, names, ct).items():
        assert np.array_equal(sitk.GetArrayFromImage(mask), VOXELS[names[structure_id]])


def test_a_new_rtstruct_is_what_a_planning_system_expects(ct_directory, tmp_path):
    output_path = tmp_path / "RS.dcm"
    write_masks(create_masks(read_ct(ct_directory)), output_path, ct_directory)
    assert get_dciodvfy_errors(output_path) == set()
    masks = rasterize_with_plastimatch(output_path, tmp_path / "masks", "--referenced-ct", ct_directory)
    assert all(np.array_equal(sitk.GetArrayFromImage(masks[name]), voxels) for name, voxels in VOXELS.items())

    dataset = pydicom.dcmread(output_path)
    assert dataset.file_meta.TransferSyntaxUID.is_implicit_VR
    assert {key: dataset.get(key) for key in PATIENT} == PATIENT
    assert {roi.ReferencedFrameOfReferenceUID for roi in dataset.StructureSetROISequence} == {FRAME}
    slices = {h.SOPInstanceUID: h.ImagePositionPatient[2] for h in map(pydicom.dcmread, ct_directory.iterdir())}
    for contour in (contour for roi in dataset.ROIContourSequence for contour in roi.ContourSequence):
        assert contour.NumberOfContourPoints == len(contour.ContourData) / 3 >= 3
        assert set(contour.ContourData[2::3]) == {slices[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]}
    data = b"\\".join(
        value for location, value in read_raw_elements(output_path).items() if location[-1] == "ContourData"
    )
    assert max(map(len, data.split(b"\\"))) <= 16


def test_contours_lie_on_the_slices_of_an_uneven_ct(tmp_path):
    directory = save_ct(tmp_path / "CT", create_scan((6, 20, 24)), [(0, 0, z) for z in (0, 2, 4, 8, 12, 14)])
    write_masks(create_masks(read_ct(directory)), tmp_path / "RS.dcm", directory)
    assert read_structure_set(tmp_path / "RS.dcm").structures[0].stack.z_mm.tolist() == [4, 8]


def test_outputs_that_would_harm_or_mislead_are_refused(ct_directory, tmp_path):
    masks = create_masks(read_ct(ct_directory))
    volume = save_volume(create_scan(), tmp_path / "ct.nrrd")
    first_slice = next(ct_directory.iterdir()).rename(ct_directory / "slice.dcm")
    for output_path, ct, message in [
        (volume, volume, "would replace an input"),
        (ct_directory, ct_directory, "would replace an input"),
        (first_slice, ct_directory, "not replaced"),
        (tmp_path / "RS.dcm", volume, "must cite a DICOM CT"),
        (tmp_path / "glands.nii.gz", volume, "must be a"),
    ]:
        with pytest.raises(InputError, match=message):
            write_masks(masks, output_path, ct, overwrite=True)


@pytest.mark.parametrize("name", ["glands.seg.nrrd", "glands.dcm", "glands.seg.dcm"])
def test_no_file_appears_if_the_disk_is_full_at_the_last_bytes(ct_directory, tmp_path, name):
    resource = pytest.importorskip("resource")
    masks = create_masks(read_ct(ct_directory))
    write_masks(masks, tmp_path / name, ct_directory)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / name).stat().st_size - 30, limits[1]))
    try:
        with pytest.raises((InputError, OSError)):
            write_masks(masks, tmp_path / "out" / name, ct_directory)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list((tmp_path / "out").iterdir())


@given(arrays(bool, (7, 7), elements=st.booleans(), fill=st.nothing()))
def test_outlines_enclose_exactly_the_pixels_of_any_mask(mask):
    y, x = np.mgrid[:7, :7] + np.array([0.013, 0.007])[:, None, None]
    winding = np.zeros(mask.shape)
    for polygon in trace_outlines(mask):
        angles = np.arctan2(polygon[:, 1, None, None] - y, polygon[:, 0, None, None] - x)
        winding += ((np.roll(angles, -1, axis=0) - angles + np.pi) % (2 * np.pi) - np.pi).sum(axis=0) / (2 * np.pi)
    assert np.array_equal(winding.round(), mask)


def test_real_contours_fill_as_plastimatch_fills_them(real_data, tmp_path):
    directory = real_data / "rtstruct" / "headneck-rtog"
    ct = read_ct(directory)[200:312, 100:200, :]
    sitk.WriteImage(ct, tmp_path / "grid.mha")
    expected = rasterize_with_plastimatch(directory / "RS.dcm", tmp_path / "masks", "--fixed", tmp_path / "grid.mha")[
        "PAROTID_LT"
    ]
    [structure_id] = [structure.id for structure in read_structure_set(directory) if structure.name == "PAROTID_LT"]
    a, b = (
        sitk.GetArrayFromImage(mask) > 0
        for mask in (expected, read_masks_on_grid(directory, [structure_id], ct)[structure_id])
    )
    assert 2 * (a & b).sum() / (a.sum() + b.sum()) > 0.98


@pytest.mark.parametrize("is_enhanced", [False, True])
def test_a_new_seg_is_valid_and_highdicom_reads_the_same_masks(tmp_path, is_enhanced):
    slices = create_ct_slices(create_scan(), POSITIONS, spacing=(0.9765625, 1.171875), **PATIENT)
    ct_path = save_slices([create_enhanced_ct(slices)] if is_enhanced else slices, tmp_path / "CT")
    path = tmp_path / "glands.seg.dcm"
    write_masks(create_masks(read_ct(ct_path)), path, ct_path)
    assert get_dciodvfy_errors(path) == set()

    seg = highdicom.seg.segread(path)
    assert {key: seg.get(key) for key in PATIENT} == PATIENT and seg.FrameOfReferenceUID == FRAME
    assert [item.SegmentLabel for item in seg.SegmentSequence] == list(VOXELS)
    if is_enhanced:
        pixels = seg.get_pixels_by_source_frame(slices[0].SOPInstanceUID, range(1, len(slices) + 1))
    else:
        pixels = seg.get_pixels_by_source_instance([dataset.SOPInstanceUID for dataset in slices])
    assert np.array_equal(np.moveaxis(pixels, -1, 0), list(VOXELS.values()))


def test_itk_reads_the_same_mask_from_a_new_seg(ct_directory, tmp_path):
    """GDCM shares no code with the writer."""
    mask = create_masks(read_ct(ct_directory))["Parotid_L"]
    write_masks({"Parotid_L": mask}, tmp_path / "gland.seg.dcm", ct_directory)
    frames = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "gland.seg.dcm")) > 0
    groups = pydicom.dcmread(tmp_path / "gland.seg.dcm").PerFrameFunctionalGroupsSequence
    indices = [round((item.PlanePositionSequence[0].ImagePositionPatient[2] + 300) / 2.5) for item in groups]
    assert sorted(indices) == [2, 3, 4, 5] and np.array_equal(frames, VOXELS["Parotid_L"][indices])


def test_a_ct_without_uids_gets_an_rtstruct_without_references_and_no_seg(tmp_path):
    ct_path = save_ct(tmp_path / "CT", create_scan(), POSITIONS, SOPInstanceUID="", SeriesInstanceUID="")
    masks = create_masks(read_ct(ct_path))
    write_masks(masks, tmp_path / "RS.dcm", ct_path)
    assert get_dciodvfy_errors(tmp_path / "RS.dcm") == set()
    with pytest.raises(InputError, match="empty or repeated"):
        write_masks(masks, tmp_path / "glands.seg.dcm", ct_path)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_masks_are_added_to_a_copy_of_the_clinics_rtstruct(ct_directory, tmp_path, syntax):
    rois = {"lt par": create_cylinder(), "PAROTID_R": create_cylinder(5)}
    dataset = set_undefined_lengths(create_rtstruct(rois, ApprovalStatus="APPROVED", **PATIENT))
    dataset.RTROIObservationsSequence[1].ObservationNumber = 7
    path, copy_path, ct = (
        save_dataset(dataset, tmp_path / "RS.dcm", syntax),
        tmp_path / "copy.dcm",
        read_ct(ct_directory),
    )
    for _ in range(2):
        notices = write_with_masks(
            path, copy_path, create_masks(ct), ct_directory, new_names={"1": "Parotid_L"}, overwrite=True
        )

    names = ["Parotid_L", "PAROTID_R", "Parotid_L^auto", "Parotid_R^auto", "Glnd_Submand_L"]
    assert read_roi_names(copy_path) == names and "^auto" in notices[-1] and "UNAPPROVED" in notices[1]
    masks = read_masks_on_grid(copy_path, ["8", "9", "10"], ct)
    assert np.array_equal([sitk.GetArrayFromImage(mask) for mask in masks.values()], list(VOXELS.values()))
    original, copy = read_raw_elements(path), read_raw_elements(copy_path)
    assert all(copy[key] == value for key, value in original.items() if key[0] in ("ROIContourSequence", "PatientName"))
    assert (
        copy["SeriesDescription",].strip() == b"TG263 AUTO" and copy["SOPInstanceUID",] != original["SOPInstanceUID",]
    )
    assert get_dciodvfy_errors(copy_path) <= get_dciodvfy_errors(path)


def test_masks_are_not_added_to_another_patient_or_format(ct_directory, tmp_path):
    masks = create_masks(read_ct(ct_directory))
    other = save_dataset(create_rtstruct({"organ": create_cylinder()}, PatientID="other"), tmp_path / "RS.dcm")
    label_map = save_volume(VOXELS["Parotid_L"], tmp_path / "labels.nrrd")
    for path, message in [(other, "another patient"), (label_map, "only to a copy of an RTSTRUCT")]:
        with pytest.raises(InputError, match=message):
            write_with_masks(path, tmp_path / "copy.dcm", masks, ct_directory)
    assert not (tmp_path / "copy.dcm").exists()

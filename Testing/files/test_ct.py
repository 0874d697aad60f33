import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from contour_classifier.errors import InputError
from contour_classifier.io.ct import read_ct
from support.dicom_files import (
    AXIAL,
    create_ct_slices,
    create_cylinder,
    create_enhanced_ct,
    create_rtstruct,
    save_dataset,
    save_slices,
)
from support.volume_files import DEFAULT_MATRIX, create_nifti, create_scan, save_nifti, save_volume

EVEN = [(-10, -20, z) for z in (0, 3, 6, 9, 12)]
TILTED = (1, 0, 0, 0, np.cos(0.3), np.sin(0.3))
POSITIONS = [(0, 0, 2.5 * k) for k in range(8)]


def compute_ramp_hu(points):
    return points @ (3, 5, 7)


def create_ramp(positions=EVEN, orientation=AXIAL, **elements):
    """Return the slices of a CT whose HU encode the position of each voxel."""
    rows, columns = np.mgrid[:24, :20]
    offsets = columns[..., None] * np.multiply(orientation[:3], 1.5) + rows[..., None] * np.multiply(orientation[3:], 2)
    voxels = [compute_ramp_hu(offsets + position).round() for position in positions]
    return create_ct_slices(voxels, positions, orientation, (2, 1.5), **elements)


def assert_plain_series(path, expected=None):
    ct = read_ct(path)
    assert np.array_equal(sitk.GetArrayFromImage(ct), create_scan() if expected is None else expected)
    assert (ct.GetSpacing(), ct.GetOrigin()) == ((1, 1, 2.5), (0, 0, 0))


@pytest.mark.parametrize("is_enhanced", [False, True])
@pytest.mark.parametrize(
    ("positions", "orientation"),
    [
        (EVEN, AXIAL),
        (EVEN, (-1, 0, 0, 0, -1, 0)),
        (EVEN, (-1, 0, 0, 0, 1, 0)),
        (EVEN, TILTED),
        ([(-10, -20, z) for z in (6, 0, 3, 18, 12)], AXIAL),
    ],
    ids=["supine", "prone", "feet first", "tilted gantry", "mixed gaps"],
)
def test_every_voxel_is_where_the_scanner_measured_it(tmp_path, positions, orientation, is_enhanced):
    slices = create_ramp(positions, orientation)
    ct = read_ct(save_slices([create_enhanced_ct(slices)] if is_enhanced else slices, tmp_path))
    for index in ((7, 12, k) for k in range(ct.GetDepth())):
        assert ct[index] == pytest.approx(compute_ramp_hu(np.array(ct.TransformIndexToPhysicalPoint(index))), abs=1)


def test_scouts_repeated_files_and_other_files_are_left_out(tmp_path):
    save_slices(create_ramp(), tmp_path / "patient" / "CT")
    shutil.copytree(tmp_path / "patient" / "CT", tmp_path / "patient" / "CT again")
    save_slices(create_ramp(EVEN[:2], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), tmp_path / "patient")
    save_dataset(create_rtstruct({"organ": create_cylinder()}), tmp_path / "patient" / "RS.dcm")
    assert read_ct(tmp_path / "patient").GetSize() == (20, 24, 5)


def test_two_series_are_listed_and_chosen_by_a_file(tmp_path):
    save_slices(create_ramp(SeriesInstanceUID="2.25.111111"), tmp_path)
    save_slices(create_ramp(EVEN[:3], SeriesInstanceUID="2.25.222222"), tmp_path)
    with pytest.raises(InputError, match=r"111111-995 \(5 slices\), 222222-997 \(3 slices\)"):
        read_ct(tmp_path)
    assert read_ct(tmp_path / "222222-997").GetDepth() == 3


@pytest.mark.parametrize(
    "elements",
    [
        dict.fromkeys(("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"), ""),
        {"SOPInstanceUID": "2.25.6"},
    ],
    ids=["empty", "repeated"],
)
def test_a_deidentified_ct_keeps_all_slices(tmp_path, elements):
    assert_plain_series(save_slices(create_ct_slices(create_scan(), POSITIONS, **elements), tmp_path))
    assert_plain_series(next(tmp_path.iterdir()))


def test_slices_that_each_got_their_own_series_uid_are_one_series(tmp_path):
    slices = create_ct_slices(create_scan(), POSITIONS)
    for dataset in slices:
        dataset.SeriesInstanceUID = uid.generate_uid(None)
    assert_plain_series(save_slices(slices, tmp_path))


def test_identical_slices_stored_twice_count_once(tmp_path):
    slices = create_ct_slices([*create_scan()] * 2, POSITIONS * 2)
    assert_plain_series(save_slices(slices, tmp_path))


@pytest.mark.parametrize(("offset_mm", "is_numbered"), [(0, True), (0, False), (1, True)])
def test_overlapping_acquisitions_give_the_plain_series(tmp_path, offset_mm, is_numbered):
    positions = POSITIONS + [(0, 0, z + offset_mm) for _, _, z in POSITIONS[4:7]]
    slices = create_ct_slices([*create_scan(), *(create_scan()[4:7] + 9)], positions)
    for index, dataset in enumerate(slices):
        dataset.InstanceNumber = index + 1
        dataset.AcquisitionNumber = 1 + (index >= len(POSITIONS)) if is_numbered else None
    assert_plain_series(save_slices(slices, tmp_path))


def test_two_acquisitions_that_overlap_at_their_ends_are_joined(tmp_path):
    common = {"SeriesInstanceUID": "2.25.7"}
    lower = create_ct_slices(create_scan()[:6], POSITIONS[:6], AcquisitionNumber=1, **common)
    upper = create_ct_slices(
        [*(create_scan()[4:6] + 9), *create_scan()[6:]], POSITIONS[4:], AcquisitionNumber=2, **common
    )
    assert_plain_series(save_slices(lower + upper, tmp_path))


@pytest.mark.parametrize("is_enhanced", [False, True])
def test_a_4d_scan_is_refused(tmp_path, is_enhanced):
    slices = create_ct_slices([*create_scan(), *(create_scan() + 1)], POSITIONS * 2)
    with pytest.raises(InputError, match="4D scan"):
        read_ct(save_slices([create_enhanced_ct(slices)] if is_enhanced else slices, tmp_path))


@pytest.mark.parametrize(("stored_padding", "is_declared"), [(1024, True), (4095, True), (63536, False)])
def test_high_padding_becomes_air_and_tissue_of_that_value_stays(tmp_path, stored_padding, is_declared):
    rows, columns = np.ogrid[-9.5:10, -11.5:12]
    is_outside = np.hypot(rows, columns) > 10
    expected = np.where(is_outside, -1000, create_scan() | 1)
    expected[:, 10, 12] = 0
    slices = create_ct_slices(np.where(is_outside, stored_padding - 1024, expected.astype(int)), POSITIONS)
    if stored_padding > 4095:
        slices[0].PixelData = slices[0].PixelData[:500] + slices[0].PixelData[:2] + slices[0].PixelData[502:]
        expected[0, 10, 10] = -1000
    for dataset in slices * is_declared:
        dataset.add_new("PixelPaddingValue", "US", stored_padding)
    assert_plain_series(save_slices(slices, tmp_path), expected)


def encode_with_itk(dataset, directory):
    """Return `dataset` in lossless JPEG, which only ITK encodes and decodes here."""
    writer = sitk.ImageFileWriter()
    writer.SetCompressor("JPEG")
    writer.SetUseCompression(True)
    writer.SetFileName(str(directory / "frame.dcm"))
    writer.Execute(sitk.GetImageFromArray(dataset.pixel_array))
    compressed = pydicom.dcmread(directory / "frame.dcm")
    assert compressed.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = compressed["PixelData"], uid.JPEGLosslessSV1


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLosslessSV1])
@pytest.mark.parametrize("interpretation", ["MONOCHROME1", "MONOCHROME2"])
def test_hu_do_not_depend_on_compression_or_photometric_interpretation(tmp_path, syntax, interpretation):
    slices = create_ct_slices(create_scan(), POSITIONS)
    for dataset in slices:
        if syntax == uid.RLELossless:
            dataset.compress(syntax)
        elif syntax == uid.JPEGLosslessSV1:
            encode_with_itk(dataset, tmp_path)
        dataset.PhotometricInterpretation = interpretation
    assert_plain_series(save_slices(slices, tmp_path / "CT"))


def test_each_slice_has_its_own_rescale(tmp_path):
    slices, expected = create_ct_slices(create_scan(), POSITIONS), create_scan().astype(float)
    slices[3].RescaleSlope, expected[3] = 0.5, (expected[3] + 1024) / 2 - 1024
    assert_plain_series(save_slices(slices, tmp_path), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Modality": "MR", "SOPClassUID": uid.MRImageStorage}, "holds DICOM MR"),
        ({"positions": EVEN[:1]}, "only one slice"),
        ({"positions": [*EVEN, (-10, -20, 60)]}, "gap of 48 mm"),
        ({"RescaleSlope": 0}, "Rescale Slope"),
    ],
)
def test_an_incomplete_or_other_series_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_ct(save_slices(create_ramp(**changes), tmp_path))


def test_too_many_voxels_are_refused_from_the_headers(tmp_path):
    slices = create_ramp()
    for dataset in slices:
        dataset.Rows = dataset.Columns = 11_000
    with pytest.raises(InputError, match="605,000,000 voxels in the CT"):
        read_ct(save_slices(slices, tmp_path))


@pytest.mark.parametrize("removed_byte_count", [100, 972, 1100, 1400])
def test_a_slice_cut_short_is_named(tmp_path, removed_byte_count):
    file = sorted(save_slices(create_ramp(), tmp_path).iterdir())[2]
    file.write_bytes(file.read_bytes()[:-removed_byte_count])
    with pytest.raises(InputError, match=f"{file.name}: .*cut short"):
        read_ct(tmp_path)


@pytest.mark.parametrize("name", ["ct.nrrd", "ct.nii.gz", "ct.mhd"])
def test_a_volume_file_must_be_in_hounsfield_units(tmp_path, name):
    assert np.array_equal(sitk.GetArrayFromImage(read_ct(save_volume(create_scan(), tmp_path / name))), create_scan())
    with pytest.raises(InputError, match="may be an MR"):
        read_ct(save_volume(create_scan(low=0), tmp_path / name))


def test_a_sheared_nifti_ct_keeps_its_affine(tmp_path):
    matrix = DEFAULT_MATRIX.copy()
    matrix[1, 2] = 0.5
    ct = read_ct(save_nifti(create_nifti(create_scan(), matrix), tmp_path / "ct.nii"))
    assert ct.TransformIndexToPhysicalPoint((1, 2, 4)) == pytest.approx((matrix @ (1, 2, 4, 1))[:3])


def test_the_real_series_equals_what_itk_reads(real_data):
    directory = real_data / "rtstruct" / "headneck-rtog"
    ct = read_ct(directory)
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(directory / "CT")), sitk.sitkFloat32)
    assert sitk.Hash(ct) == sitk.Hash(expected)
    assert ct.GetSpacing() + ct.GetOrigin() == pytest.approx(expected.GetSpacing() + expected.GetOrigin())


def test_slices_with_different_frame_of_reference_uids_are_one_series(tmp_path):
    slices = create_ct_slices(create_scan(), POSITIONS, SeriesInstanceUID="2.25.7")
    for dataset in slices:
        dataset.FrameOfReferenceUID = uid.generate_uid(None)
    assert_plain_series(save_slices(slices, tmp_path))


def test_acquisitions_that_overlap_in_most_positions_are_not_a_4d_scan(tmp_path):
    first = create_ct_slices(create_scan(), POSITIONS, AcquisitionNumber=1, SeriesInstanceUID="2.25.7")
    second = create_ct_slices(create_scan()[2:] + 9, POSITIONS[2:], AcquisitionNumber=2, SeriesInstanceUID="2.25.7")
    assert_plain_series(save_slices(second + first, tmp_path))


def test_a_directory_stands_for_its_only_ct_volume(tmp_path):
    save_volume(create_scan(), tmp_path / "case" / "head.nii.gz", origin=(0, 0, 0))
    (tmp_path / "case" / "head.json").write_text("{}")
    assert_plain_series(tmp_path)
    save_volume(create_scan(), tmp_path / "case" / "neck.nii.gz")
    with pytest.raises(InputError, match=r"choose one: case/head\.nii\.gz, case/neck\.nii\.gz"):
        read_ct(tmp_path)

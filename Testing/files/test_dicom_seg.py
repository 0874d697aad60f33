import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from contour_classifier import io
from contour_classifier.errors import InputError
from support.dicom_files import create_seg, find_changed_keywords, get_dciodvfy_errors, save_seg
from support.sample_sets import SAMPLE_LABELS, SAMPLE_NAMES
from support.volume_files import create_box, create_image

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read_voxels(path, shape=SAMPLE_LABELS.shape):
    """Return [segment, k, j, i] on the default grid of `create_seg`."""
    ids = [structure.id for structure in io.read_structure_set(path)]
    masks = io.read_masks_on_grid(path, ids, create_image(np.zeros(shape, np.uint8), origin=(0, 0, 0)))
    return np.array([sitk.GetArrayFromImage(masks[key]) for key in ids], bool)


@pytest.mark.parametrize(
    ("segmentation_type", "syntax"),
    [
        ("BINARY", uid.ImplicitVRLittleEndian),
        ("BINARY", uid.ExplicitVRLittleEndian),
        ("FRACTIONAL", uid.RLELossless),
        ("LABELMAP", uid.ExplicitVRLittleEndian),
        ("LABELMAP", uid.RLELossless),
    ],
)
def test_the_copy_is_a_seg_with_the_same_pixel_data(tmp_path, segmentation_type, syntax):
    path = save_seg(tmp_path / "SEG.dcm", SAMPLE_LABELS, SAMPLE_NAMES, segmentation_type, transfer_syntax_uid=syntax)
    assert np.array_equal(read_voxels(path), np.equal.outer([1, 2, 3], SAMPLE_LABELS))
    io.write_renamed(path, tmp_path / "copy.dcm", {"1": "Parotid_L"})
    original, copy = pydicom.dcmread(path), pydicom.dcmread(tmp_path / "copy.dcm")
    assert copy.PixelData == original.PixelData and copy.file_meta.TransferSyntaxUID == syntax
    assert [item.SegmentLabel for item in copy.SegmentSequence][-3:] == ["Parotid_L", "rt par", "cord"]
    assert find_changed_keywords(path, tmp_path / "copy.dcm") - {"ContentDate", "ContentTime"} <= {
        *("SegmentLabel", "CodeValue", "CodeMeaning", "CodingSchemeDesignator"),
        *("SOPInstanceUID", "SeriesInstanceUID", "SeriesDescription", "InstanceCreationDate", "InstanceCreationTime"),
    }
    assert copy.SOPInstanceUID != original.SOPInstanceUID and copy.SOPClassUID == original.SOPClassUID
    assert get_dciodvfy_errors(tmp_path / "copy.dcm") <= get_dciodvfy_errors(path)


def test_overlapping_empty_and_split_segments_in_frames_that_end_inside_a_byte(tmp_path):
    shape = (8, 7, 9)
    split = create_box((0, 1, 1), (2, 4, 4), shape=shape) + create_box((3, 2, 2), (4, 7, 9), shape=shape)
    masks = np.array([split, np.zeros_like(split), create_box((1, 0, 0), (7, 3, 5), shape=shape)])
    path = save_seg(tmp_path / "SEG.dcm", np.moveaxis(masks, 0, -1), SAMPLE_NAMES)
    assert np.array_equal(read_voxels(path, shape), masks)
    assert io.read_structure_set(path).structures[1].stack is None


def test_fractional_values_are_cut_at_half_of_the_maximum(tmp_path):
    probabilities = 0.6 * (SAMPLE_LABELS == 1) + 0.4 * (SAMPLE_LABELS == 2)
    path = save_seg(tmp_path / "SEG.dcm", probabilities[..., None], ["organ"], "FRACTIONAL", max_fractional_value=100)
    assert np.array_equal(read_voxels(path)[0], SAMPLE_LABELS == 1)


def test_uneven_slices_give_one_solid_at_the_right_position(tmp_path):
    heights = (0, 2.5, 5, 10, 15, 17.5, 20, 22.5)
    labels = create_box((1, 4, 4), (6, 14, 14))
    path = save_seg(tmp_path / "SEG.dcm", labels, ["organ"], positions=[(0, 0, z) for z in heights])
    assert np.array_equal(read_voxels(path, (10, 20, 24))[0], create_box((1, 4, 4), (8, 14, 14), shape=(10, 20, 24)))


def test_a_tilted_gantry_keeps_the_center(tmp_path):
    matrix = np.diag([1, 1, 2.5, 1.0])
    matrix[1:3, 1] = np.cos(0.4), np.sin(0.4)
    path = save_seg(tmp_path / "SEG.dcm", SAMPLE_LABELS, SAMPLE_NAMES, "BINARY", matrix)
    expected = matrix[:3, :3] @ np.argwhere(SAMPLE_LABELS == 3).mean(axis=0)[::-1]
    assert io.read_structure_set(path).structures[2].stack.center_lps_mm == pytest.approx(expected, abs=0.6)


def set_frame_segment(dataset):
    dataset.PerFrameFunctionalGroupsSequence[0].SegmentIdentificationSequence[0].ReferencedSegmentNumber = 9


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda dataset: dataset.pop("PixelData"), "cut short"),
        (lambda dataset: dataset.update({"Rows": 60_000, "Columns": 600}), "fewer pixels"),
        (lambda dataset: dataset.update({"NumberOfFrames": 200_000}), "200,000 frames"),
        (lambda dataset: dataset.PerFrameFunctionalGroupsSequence.pop(), "states 15 frames, but describes 14"),
        (lambda dataset: dataset.PerFrameFunctionalGroupsSequence[0].pop("PlanePositionSequence"), "Image Position"),
        (lambda dataset: dataset.SegmentSequence[1].update({"SegmentNumber": 1}), "same Segment Number"),
        (set_frame_segment, "segment 9"),
    ],
)
def test_an_inconsistent_seg_is_refused_with_its_cause(tmp_path, modify, message):
    dataset = create_seg(SAMPLE_LABELS, SAMPLE_NAMES)
    modify(dataset)
    dataset.save_as(tmp_path / "SEG.dcm")
    with pytest.raises(InputError, match=message):
        io.read_structure_set(tmp_path / "SEG.dcm")


@pytest.mark.parametrize(
    ("stated_gap_mm", "plane_indices"), [(1.25, [2, 3, 4]), (0.5, [2, 3, 4]), (None, [1, 7]), (2.5, [1, 7])]
)
def test_a_missing_or_wrong_spacing_between_slices_keeps_the_volume(tmp_path, stated_gap_mm, plane_indices):
    labels = np.zeros(SAMPLE_LABELS.shape, np.uint8)
    labels[plane_indices, 4:14, 4:14] = 1
    dataset = create_seg(labels, ["organ"])
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = stated_gap_mm
    dataset.save_as(tmp_path / "SEG.dcm")
    mask = io.read_native_masks(tmp_path / "SEG.dcm", ["1"], None)["1"]
    assert mask.GetSpacing() == (1, 1, 2.5)
    assert np.array_equal(read_voxels(tmp_path / "SEG.dcm")[0], labels)

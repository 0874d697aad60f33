"""Label maps and masks as other tools write them."""

import json
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter

import contour_classifier as cc
from contour_classifier import io
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.errors import InputError
from contour_classifier.io.ct import check_orientation, read_ct
from contour_classifier.io.grid import Volume, transform_points
from support.sample_sets import SAMPLE_LABELS, SAMPLE_NAMES
from support.volume_files import (
    DEFAULT_MATRIX,
    create_box,
    create_image,
    create_nifti,
    create_scan,
    save_itk_snap_labels,
    save_nifti,
    save_volume,
)

NAMES = dict(enumerate(SAMPLE_NAMES, start=1))
MIRRORED_MATRIX = np.diag([-1, 1, 1, 1]) @ DEFAULT_MATRIX


def assert_centers(path, matrix=DEFAULT_MATRIX):
    for label, structure in zip(NAMES, io.read_structure_set(path), strict=True):
        expected = transform_points(np.argwhere(label == SAMPLE_LABELS).mean(axis=0)[::-1], matrix)
        assert structure.id == str(label) and structure.has_orientation
        assert structure.stack.center_lps_mm == pytest.approx(expected, abs=0.4)


def read_names(path):
    return [structure.name for structure in io.read_structure_set(path)]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("shear", [5e-4, 0.3])
def test_a_sheared_sform_is_kept_whole_also_in_the_copy(tmp_path, version, shear):
    matrix = DEFAULT_MATRIX.copy()
    matrix[1, 2] = shear * matrix[2, 2]
    path = save_nifti(create_nifti(SAMPLE_LABELS, matrix, version), tmp_path / "labels.nii.gz")
    assert_centers(path, matrix)
    io.write_renamed(path, tmp_path / "copy.seg.nrrd", {})
    assert_centers(tmp_path / "copy.seg.nrrd", matrix)


@pytest.mark.parametrize("sform_code", [0, 1, 2, 4])
def test_the_sform_wins_over_the_qform_where_it_is_set(tmp_path, sform_code):
    image = create_nifti(SAMPLE_LABELS, None)
    image.set_qform(create_nifti(SAMPLE_LABELS).affine, code=1)
    image.set_sform(create_nifti(SAMPLE_LABELS, MIRRORED_MATRIX).affine, code=sform_code)
    assert_centers(save_nifti(image, tmp_path / "labels.nii"), MIRRORED_MATRIX if sform_code else DEFAULT_MATRIX)


def test_big_endian_nifti_in_meters(tmp_path):
    image = create_nifti(SAMPLE_LABELS.astype(np.int16), np.diag([1e-3, 1e-3, 1e-3, 1]) @ DEFAULT_MATRIX)
    image.header.set_xyzt_units("meter")
    swapped = type(image)(image.dataobj, image.affine, image.header.as_byteswapped(">"))
    assert_centers(save_nifti(swapped, tmp_path / "labels.nii"))


def save_without_orientation(voxels, path):
    sizes, dtype = " ".join(map(str, voxels.shape[::-1])), voxels.dtype.name
    if path.suffix == ".nii":
        return save_nifti(create_nifti(voxels, None), path)
    element_type = {"uint8": "MET_UCHAR", "int16": "MET_SHORT"}[dtype]
    spaces = {"bare": "spacings: 1 1 2.5", "scanner": "space: scanner-xyz\nspace directions: (1,0,0) (0,1,0) (0,0,2)"}
    if path.suffix == ".mha":
        header = f"NDims = 3\nDimSize = {sizes}\nElementType = {element_type}\nElementDataFile = LOCAL\n"
    else:
        header = f"NRRD0004\ntype: {dtype}\ndimension: 3\nsizes: {sizes}\n{spaces[path.stem]}\nendian: little\n"
        header += "encoding: raw\n\n"
    path.write_bytes(header.encode() + voxels.tobytes())
    return path


@pytest.mark.parametrize("name", ["bare.nii", "bare.nrrd", "scanner.nrrd", "bare.mha"])
def test_a_missing_orientation_is_recorded_kept_in_the_copy_and_refused_for_a_ct(tmp_path, name):
    path = save_without_orientation(SAMPLE_LABELS, tmp_path / name)
    io.write_renamed(path, tmp_path / "copy.seg.nrrd", {"1": "Brain"})
    for source in (path, tmp_path / "copy.seg.nrrd"):
        assert [structure.has_orientation for structure in io.read_structure_set(source)] == [False] * 3
    with pytest.raises(InputError, match="states no orientation"):
        read_ct(save_without_orientation(create_scan(), path))
    if path.suffix != ".mha":
        with pytest.raises(InputError, match="states no orientation"):
            check_orientation(sitk.ReadImage(path))
        check_orientation(sitk.ReadImage(save_volume(create_scan(), path)))


def test_the_named_file_is_read_beside_another_with_its_stem(tmp_path):
    save_nifti(create_nifti(SAMPLE_LABELS[:, :, ::-1]), tmp_path / "labels.nii")
    path = save_nifti(create_nifti(SAMPLE_LABELS), tmp_path / "labels.nii.gz")
    io.write_renamed(path, tmp_path / "copy.seg.nrrd", {})
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "copy.seg.nrrd")), SAMPLE_LABELS)


def create_one_hot(labels, dtype=np.uint8):
    return np.equal.outer(labels, SAMPLE_LABELS).astype(dtype)


VARIANTS = {
    "scaled int16": lambda path: save_nifti(create_nifti(SAMPLE_LABELS * 1.0, dtype=np.int16), path / "a.nii.gz"),
    "scaled uint8": lambda path: save_nifti(create_nifti(SAMPLE_LABELS * 1.0, dtype=np.uint8), path / "a.nii"),
    "noisy float": lambda path: save_volume(SAMPLE_LABELS * 1.00008 + create_scan() * 1e-7, path / "a.nrrd"),
    "NaN background": lambda path: save_volume(np.where(SAMPLE_LABELS, SAMPLE_LABELS, np.nan), path / "a.nrrd"),
    "one-hot": lambda path: save_nifti(create_nifti(create_one_hot([0, 1, 2, 3])), path / "a.nii.gz"),
    "one-hot without background": lambda path: save_nifti(create_nifti(create_one_hot([1, 2, 3])), path / "a.nii"),
    "one-hot vector": lambda path: save_volume(np.moveaxis(create_one_hot([1, 2, 3]), 0, -1) * 255, path / "a.mha"),
    "softmax": lambda path: save_nifti(create_nifti(create_one_hot([0, 1, 2, 3], float) * 0.8 + 0.05), path / "a.nii"),
    "mhd with raw": lambda path: save_volume(SAMPLE_LABELS, path / "a.mhd", compress=False),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_label_map_variants_by_file_and_by_directory(tmp_path, variant):
    assert_centers(VARIANTS[variant](tmp_path))
    save_volume(create_scan(), tmp_path / "planning scan.nrrd")
    assert_centers(tmp_path)


@pytest.mark.parametrize(("scale", "dtype"), [(1, np.float32), (255, np.uint8), (255, np.float32)])
def test_a_probability_mask_is_cut_at_one_half(tmp_path, scale, dtype):
    voxels = (gaussian_filter(create_box((6, 8, 8), (18, 22, 22), 1, (24, 30, 30), float), 1.2) * scale).round(3)
    voxels = (voxels.round() if dtype == np.uint8 else voxels).astype(dtype)
    path = save_volume(voxels, tmp_path / "cord.nrrd")
    for source in (path, tmp_path):
        [structure] = io.read_structure_set(source)
        mask = io.read_masks_on_grid(source, [structure.id], create_image(voxels))[structure.id]
        assert structure.name == "cord" and np.array_equal(sitk.GetArrayFromImage(mask), voxels >= scale / 2)


def test_overlapping_channels_are_copied_into_layers(tmp_path):
    channels = np.array([SAMPLE_LABELS == 1, SAMPLE_LABELS > 0], np.uint8)
    io.write_renamed(save_nifti(create_nifti(channels), tmp_path / "a.nii"), tmp_path / "copy.seg.nrrd", {})
    layers = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "copy.seg.nrrd"))
    assert np.array_equal(np.moveaxis(layers, -1, 0), [channels[0], 2 * channels[1]])


def test_a_mask_called_roi_0000_is_a_mask_and_an_nnunet_image_is_not(tmp_path):
    for label in NAMES:
        save_volume((label == SAMPLE_LABELS).astype(np.int16), tmp_path / "masks" / f"ROI_{label - 1:04}.nrrd")
    save_volume(create_scan(), tmp_path / "masks" / "case_0000.nii.gz")
    io.write_renamed(tmp_path / "masks", tmp_path / "copy", {"ROI_0001": "Brain"})
    assert read_names(tmp_path / "masks") == ["ROI_0000", "ROI_0001", "ROI_0002"]
    assert sorted(path.stem for path in (tmp_path / "copy").iterdir()) == ["Brain", "ROI_0000", "ROI_0002"]


@pytest.mark.parametrize(
    "labels",
    [
        {"background": 0, "lt par": 1, "rt par": 2, "cord": [3], "glands": [1, 2]},
        {"0": "background", "1": "lt par", "2": "rt par", "3": "cord"},
    ],
    ids=["nnU-Net 2", "nnU-Net 1"],
)
def test_names_come_from_dataset_json_and_each_file_is_a_case(tmp_path, labels):
    path = save_volume(SAMPLE_LABELS, tmp_path / "labelsTr" / "case_1.nii.gz")
    single = save_volume(create_box((1, 1, 1), (4, 4, 4), 3), tmp_path / "labelsTr" / "case_2.nii.gz")
    checksum = io.compute_checksum(path)
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
    assert (read_names(path), read_names(single)) == (list(SAMPLE_NAMES), ["cord"])
    assert io.scan_directory(path.parent).sources == [(path, "label_map"), (single, "label_map")]
    assert io.compute_checksum(path) != checksum
    assert not io.scan_directory(save_volume(create_scan(), tmp_path / "imagesTr" / "case_1_0000.nii").parent).sources
    (tmp_path / "dataset.json").write_text('{"labels": {')
    with pytest.raises(InputError, match=r"dataset\.json: .*not valid JSON"):
        read_names(path)


def test_names_come_from_the_itk_snap_file_that_belongs_to_the_label_map(tmp_path):
    path = save_volume(SAMPLE_LABELS, tmp_path / "case.nii.gz")
    (tmp_path / "notes.txt").write_text("1 2 3")
    save_volume(SAMPLE_LABELS, tmp_path / "other.nii.gz")
    save_itk_snap_labels({1: "of the other file"}, tmp_path / "other.txt")
    assert read_names(path) == ["Label_1", "Label_2", "Label_3"]
    save_itk_snap_labels({1: "Rückenmark", 3: "cord"}, tmp_path / "descriptions.label")
    assert read_names(path) == ["Rückenmark", "Label_2", "cord"]
    save_itk_snap_labels({1: "different"}, tmp_path / "second.txt")
    with pytest.raises(InputError, match="Several ITK-SNAP label files"):
        read_names(path)
    save_itk_snap_labels(NAMES, tmp_path / "case.txt")
    assert read_names(path) == list(SAMPLE_NAMES)


@pytest.mark.parametrize("pattern", ["mask_{}", "case_01_OAR_{}", "{}_P"])
def test_an_affix_of_every_name_does_not_change_the_proposals(tmp_path, pattern):
    shapes = [shape for shape in create_phantom_shapes(14) if shape.organ and shape.organ != "Body"]
    for shape in shapes:
        path = tmp_path / f"{pattern.format(shape.organ)}.nrrd"
        sitk.WriteImage(Volume(*shape.mask()).to_image(), path)
    actual = {entry.name: (entry.proposed_name, entry.status) for entry in cc.classify(tmp_path)}
    assert actual == {pattern.format(shape.organ): (shape.organ, "rename") for shape in shapes}


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("name", "modify", "message"),
    [
        ("a.mhd", lambda path: path.with_suffix(".raw").unlink(), "data file .* is missing"),
        ("a.mhd", lambda path: truncate_file(path.with_suffix(".raw")), "cut short"),
        ("a.mha", lambda path: path.write_bytes(b"NDims = 99999\n"), "header is not valid"),
        ("a.nrrd", lambda path: path.write_bytes(path.read_bytes().replace(b"sizes", b"sizzz")), "header is not valid"),
        ("a.nrrd", lambda path: sitk.WriteImage(sitk.Image(4, 4, sitk.sitkUInt8), path), "2 dimensions"),
        ("a.nii", lambda path: path.write_bytes(bytes(1000)), "no NIfTI header"),
        ("a.nii", lambda path: save_nifti(create_nifti(SAMPLE_LABELS * 1j), path), "complex"),
        ("a.nii", lambda path: save_nifti(create_nifti(SAMPLE_LABELS * 0), path), "no label other than zero"),
    ],
)
def test_each_message_names_its_one_cause(tmp_path, name, modify, message):
    path = save_volume(SAMPLE_LABELS, tmp_path / name, compress=False)
    modify(path)
    with pytest.raises(InputError, match=f"^{name}: .*{message}"):
        io.read_structure_set(path)


def test_without_nibabel_only_nifti_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    assert_centers(save_volume(SAMPLE_LABELS, tmp_path / "labels.nrrd"))
    with pytest.raises(InputError, match="needs the Python package nibabel"):
        read_names(save_volume(SAMPLE_LABELS, tmp_path / "labels.nii"))


def test_a_small_blurred_mask_is_a_mask_and_a_normalized_dose_is_not(tmp_path):
    blob = gaussian_filter(create_box((2, 2, 2), (6, 6, 6), 1, (8, 8, 8), float), 1)
    assert read_names(save_volume(blob, tmp_path / "lens.nrrd")) == ["lens"]
    with pytest.raises(InputError, match="is an image"):
        read_names(save_volume(blob, tmp_path / "dose.nrrd", spacing=(30, 30, 30)))


def test_a_zero_sform_is_not_set(tmp_path):
    image = create_nifti(SAMPLE_LABELS)
    image.set_qform(image.affine, code=1)
    contents = bytearray(image.to_bytes())
    contents[280:328] = bytes(48)  # srow_x, srow_y and srow_z
    (tmp_path / "labels.nii").write_bytes(contents)
    assert_centers(tmp_path / "labels.nii")


@pytest.mark.parametrize("variant", ["raised_background", "bytes_below_255"])
def test_a_probability_mask_need_not_span_its_range(tmp_path, variant):
    k, j, i = np.ogrid[-5.5:6, -11.5:12, -11.5:12]
    sphere = k**2 + j**2 + i**2 < 20
    if variant == "raised_background":
        voxels = np.where(sphere, 0.8, 0.2).astype(np.float32)
    else:
        voxels = (gaussian_filter(sphere * 1.0, 0.8) * 245).round().astype(np.uint8)
    [structure] = io.read_structure_set(save_volume(voxels, tmp_path / "organ.nrrd", spacing=(6, 6, 6)))
    assert structure.stack.center_lps_mm == pytest.approx((59, 74, 133), abs=1)


def test_a_segmentation_header_may_omit_layers_and_ids(tmp_path):
    image = create_image(SAMPLE_LABELS)
    for label, name in NAMES.items():
        image.SetMetaData(f"Segment{label - 1}_Name", name)
        image.SetMetaData(f"Segment{label - 1}_LabelValue", str(label))
    sitk.WriteImage(image, tmp_path / "labels.seg.nrrd")
    masks = io.read_masks_on_grid(tmp_path / "labels.seg.nrrd", ["Segment_1"], image)
    assert np.array_equal(sitk.GetArrayFromImage(masks["Segment_1"]), SAMPLE_LABELS == 2)


def test_label_maps_with_one_stem_are_listed_as_choices(tmp_path):
    choices = [save_volume(SAMPLE_LABELS, tmp_path / name) for name in ("labels.nii", "labels.nii.gz")]
    with pytest.raises(io.AmbiguousInputError) as caught:
        io.read_structure_set(tmp_path)
    assert caught.value.choices == choices


@pytest.mark.parametrize("has_dataset_file", [False, True])
def test_a_directory_stands_for_the_label_map_among_its_images(tmp_path, has_dataset_file):
    save_volume(SAMPLE_LABELS, tmp_path / "case.nii.gz")
    for stem in ["case_0000"] if has_dataset_file else ["dose", "planning", "t1", "t2"]:
        save_volume(create_scan(), tmp_path / f"{stem}.nii.gz")
    if has_dataset_file:
        (tmp_path / "dataset.json").write_text(json.dumps({"labels": NAMES}))
    assert_centers(tmp_path)

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from contour_classifier.errors import InputError
from contour_classifier.io import check_new_names, read_metadata, read_structure_set, write_renamed
from support.dicom_files import (
    create_contour,
    create_cylinder,
    create_rtstruct,
    find_changed_keywords,
    get_dciodvfy_errors,
    rasterize_with_plastimatch,
    read_raw_elements,
    read_roi_names,
    save_dataset,
    set_undefined_lengths,
)

MAY_CHANGE = {
    *("ROIName", "ROIDescription", "ROIObservationLabel", "ROIObservationDescription", "RTROIInterpretedType"),
    *("CodeValue", "CodingSchemeDesignator", "CodeMeaning"),
    *("SOPInstanceUID", "SeriesInstanceUID", "ReferencedSOPClassUID", "ReferencedSOPInstanceUID"),
    *("SeriesDescription", "StructureSetLabel", "StructureSetName"),
    *("InstanceCreationDate", "InstanceCreationTime", "StructureSetDate", "StructureSetTime"),
    *("ApprovalStatus", "ReviewDate", "ReviewTime", "ReviewerName"),
}
SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


def write_copy(path, names=None):
    copy_path = path.with_name("copy.dcm")
    write_renamed(path, copy_path, {"1": "Parotid_L"} if names is None else names)
    assert find_changed_keywords(path, copy_path) <= MAY_CHANGE
    return copy_path


@pytest.mark.parametrize("is_delimited", [False, True])
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_the_copy_keeps_syntax_private_tags_and_odd_contours(tmp_path, syntax, is_delimited):
    rois = {
        "lt par": [*create_cylinder(), np.zeros((1, 3))],
        "iso": [create_contour(np.ones((1, 3)), "POINT")],
        "empty": [],
    }
    dataset = create_rtstruct(rois)
    for holder in (dataset, dataset.StructureSetROISequence[0], dataset.ROIContourSequence[0]):
        holder.private_block(0x3263, "Vendor", create=True).add_new(1, "OB", b"\x00\xffsecret")
    dataset = set_undefined_lengths(dataset) if is_delimited else dataset
    copy_path = write_copy(save_dataset(dataset, tmp_path / "RS.dcm", syntax))
    assert read_roi_names(copy_path) == ["Parotid_L", "iso", "empty"]
    assert len(read_structure_set(copy_path).structures[0].stack) == 4
    assert pydicom.dcmread(copy_path).file_meta.TransferSyntaxUID == syntax


def test_contour_data_over_64_kb_stored_as_un(tmp_path):
    path = save_dataset(
        create_rtstruct({"body": create_cylinder(100, count=4000)}), tmp_path / "RS.dcm", uid.ExplicitVRLittleEndian
    )
    assert read_structure_set(path).structures[0].stack.volume_cc == pytest.approx(377, rel=0.01)
    assert write_copy(path).read_bytes().count(b"\x06\x30\x50\x00UN") == 4


@pytest.mark.parametrize("names", [{}, None])
@pytest.mark.parametrize("implicit", [True, False])
def test_a_bare_data_set_becomes_a_part_10_file(tmp_path, implicit, names):
    create_rtstruct({"lt par": create_cylinder()}).save_as(tmp_path / "bare", implicit_vr=implicit)
    assert len(read_structure_set(tmp_path / "bare")) == 1
    copy = pydicom.dcmread(write_copy(tmp_path / "bare", names))
    assert copy.file_meta.TransferSyntaxUID.is_implicit_VR == implicit
    assert copy.file_meta.MediaStorageSOPInstanceUID == copy.SOPInstanceUID


def test_file_meta_that_misstates_the_syntax_is_corrected(tmp_path):
    path = save_dataset(create_rtstruct({"lt par": create_cylinder()}), tmp_path / "RS.dcm", uid.ExplicitVRLittleEndian)
    pydicom.dcmwrite(path, pydicom.dcmread(path), implicit_vr=True, little_endian=True, force_encoding=True)
    assert pydicom.dcmread(write_copy(path)).file_meta.TransferSyntaxUID == uid.ImplicitVRLittleEndian


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (None, "Ü^é".encode()),
        ("ISO_IR 192", "Ü^éa".encode("latin-1")),
        ("ISO IR 100", "Ü^éa".encode("latin-1")),
        ("NO_SUCH_SET", "Ü^é".encode()),
        ("GB18030", "测试".encode("gb18030")),
        ("\\ISO 2022 IR 87", "試験".encode("iso2022_jp")),
    ],
)
def test_names_keep_their_bytes_in_any_character_set(tmp_path, character_set, name):
    name += b" " * (len(name) % 2)
    dataset = create_rtstruct({"lt par": create_cylinder(), "other": create_cylinder()})
    if character_set:
        dataset.SpecificCharacterSet = character_set
    dataset.add_new("PatientName", "OB", name)
    dataset.StructureSetROISequence[1].add_new("ROIName", "OB", name)
    path = save_dataset(dataset, tmp_path / "RS.dcm")
    assert len(read_structure_set(path)) == 2
    copy = read_raw_elements(write_copy(path))
    assert copy["PatientName",] == copy["StructureSetROISequence", 1, "ROIName"] == name


def test_observation_labels_follow_the_name_where_they_repeat_it(tmp_path):
    names = ["lt par", "the right parotid gland", "cord", "stem"]
    dataset = create_rtstruct({name: create_cylinder() for name in names})
    for observation, label in zip(dataset.RTROIObservationsSequence, ["lt par", names[1][:16], "check"], strict=False):
        observation.ROIObservationLabel = label
    dataset.RTROIObservationsSequence.reverse()
    new = {"1": "Parotid_L", "2": "Parotid_R", "3": "SpinalCord", "4": "Brainstem"}
    copy = pydicom.dcmread(write_copy(save_dataset(dataset, tmp_path / "RS.dcm"), new))
    labels = [observation.get("ROIObservationLabel") for observation in copy.RTROIObservationsSequence]
    assert labels == [None, "check", "Parotid_R", "Parotid_L"]


def test_the_copy_of_an_approved_set_is_a_new_unapproved_instance(tmp_path):
    review = {"ApprovalStatus": "APPROVED", "ReviewDate": "20010101", "ReviewTime": "1200", "ReviewerName": "Reviewer"}
    original = create_rtstruct({"lt par": create_cylinder()}, StructureSetDate="20010101", **review)
    notices = write_renamed(save_dataset(original, tmp_path / "RS.dcm"), tmp_path / "copy.dcm", {"1": "Parotid_L"})
    copy = pydicom.dcmread(tmp_path / "copy.dcm")
    assert copy.file_meta.MediaStorageSOPInstanceUID == copy.SOPInstanceUID != original.SOPInstanceUID
    assert copy.PredecessorStructureSetSequence[0].ReferencedSOPInstanceUID == original.SOPInstanceUID
    assert copy.ApprovalStatus == "UNAPPROVED" and "ReviewerName" not in copy
    assert copy.StructureSetDate == copy.InstanceCreationDate > "20010101"
    assert "still cite the original" in notices[0] and "UNAPPROVED" in notices[1]


def test_a_copy_without_changes_is_the_same_file(tmp_path):
    path = save_dataset(
        create_rtstruct({"Parotid_L": create_cylinder()}, ApprovalStatus="APPROVED"), tmp_path / "RS.dcm"
    )
    assert write_copy(path).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "character_set", "message"),
    [
        ("x" * 65, "ISO_IR 192", "longer than the 64"),
        ("a\nb", "ISO_IR 192", "line break"),
        ("PTV\\GTV", "ISO_IR 192", "backslash"),
        ("脳", "ISO_IR 100", "character set"),
        ("Rückenmark", None, "character set"),
        ("Rückenmark", "ISO_IR 6", "character set"),
        ("Rückenmark", "ISO_IR 144", "character set"),
        ("Rückenmark", "\\ISO 2022 IR 87", "character set"),
    ],
)
def test_a_name_that_the_file_cannot_hold_is_refused(tmp_path, name, character_set, message):
    elements = {"SpecificCharacterSet": character_set} if character_set else {}
    path = save_dataset(create_rtstruct({"lt par": create_cylinder()}, **elements), tmp_path / "RS.dcm")
    assert message in check_new_names(path, {"1": name})["1"]
    with pytest.raises(InputError, match=message):
        write_renamed(path, tmp_path / "copy.dcm", {"1": name})
    assert list(tmp_path.iterdir()) == [path]


def test_no_file_is_replaced_unasked_and_an_input_never(tmp_path):
    path = save_dataset(create_rtstruct({"lt par": create_cylinder()}), tmp_path / "in" / "RS.dcm")
    (tmp_path / "link.dcm").hardlink_to(path)
    for source, copy_path in [(path, path), (path, tmp_path / "link.dcm"), (path.parent, path), (path, tmp_path)]:
        with pytest.raises(InputError, match="would replace an input"):
            write_renamed(source, copy_path, {"1": "Brain"}, overwrite=True)
    with pytest.raises(InputError, match="exists already"):
        write_renamed(path, write_copy(path), {"1": "Brain"})
    write_renamed(path, path.with_name("copy.dcm"), {"1": "Brain"}, overwrite=True)
    assert (read_roi_names(path), read_roi_names(path.with_name("copy.dcm"))) == (["lt par"], ["Brain"])


def test_real_sets_keep_their_bytes_their_validity_and_their_masks(real_data, tmp_path):
    paths = sorted(real_data.glob("rtstruct/*/RS.dcm"))
    assert len(paths) >= 13
    for path in paths:
        directory = tmp_path / path.parent.name
        structures = read_structure_set(path)
        new_names = {s.id: f"Renamed_{s.id}" for s in structures} | {structures.structures[0].id: "Lung_R"}
        write_renamed(path, directory / "RS.dcm", new_names)
        assert read_roi_names(directory / "RS.dcm") == list(new_names.values())
        assert find_changed_keywords(path, directory / "RS.dcm") <= MAY_CHANGE
        assert get_dciodvfy_errors(directory / "RS.dcm") <= get_dciodvfy_errors(path), path

        bounds = np.vstack([s.stack.bounds_lps_mm for s in structures if s.stack])
        origin, spacing = (" ".join(map(str, xyz)) for xyz in (bounds.min(axis=0), np.ptp(bounds, axis=0) / 63))
        grid = "--origin", origin, "--spacing", spacing, "--dim", "64 64 64"
        before, after = (
            sorted(map(sitk.Hash, rasterize_with_plastimatch(file, directory / side, *grid).values()))
            for side, file in (("before", path), ("after", directory / "RS.dcm"))
        )
        assert before == after and len(set(before)) > 1 - (len(before) == 1), path


@pytest.mark.parametrize(
    ("character_set", "name"), [("ISO_IR 100", "Rückenmark"), ("ISO_IR 192", "脳幹"), ("\\ISO 2022 IR 87", "脳幹")]
)
def test_a_name_is_written_in_the_character_set_of_the_file(tmp_path, character_set, name):
    dataset = create_rtstruct({"cord": create_cylinder()}, SpecificCharacterSet=character_set)
    assert read_roi_names(write_copy(save_dataset(dataset, tmp_path / "RS.dcm"), {"1": name})) == [name]


@pytest.mark.parametrize("character_set", [None, "ISO_IR 100", "ISO_IR 192", "GB18030", "\\ISO 2022 IR 87"])
def test_any_original_name_is_restored_byte_for_byte(tmp_path, character_set):
    stored_names = [b"a\\b ", b"x" * 80, b" a\tb", b"R\xfcckenmark", "Œil".encode(), "試験".encode("iso2022_jp"), b""]
    elements = {"SpecificCharacterSet": character_set} if character_set else {}
    dataset = create_rtstruct([("", [])] * len(stored_names), SeriesDescription="Plan", **elements)
    for item, name in zip(dataset.StructureSetROISequence, stored_names, strict=True):
        item.add_new("ROIName", "OB", name)
    path = save_dataset(dataset, tmp_path / "RS.dcm")
    old_names = {item.id: item.name for item in read_structure_set(path)} | dict(read_metadata(path).undecodable_names)
    copy_path = write_copy(path, {number: f"z{number}" for number in old_names})
    write_renamed(copy_path, tmp_path / "restored.dcm", old_names, restore=True)
    changed = find_changed_keywords(path, tmp_path / "restored.dcm")
    assert not changed & {"ROIName", "SeriesDescription", "StructureSetLabel"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"SeriesDescription": "RT Set", "StructureSetLabel": "CT_1"}, ("RT Set TG263", "CT_1 TG263")),
        ({"StructureSetLabel": "RS: Unapproved"}, ("TG263", "RS: Unapproved")),
        ({"SeriesDescription": "x" * 64}, ("x" * 58 + " TG263", "Set TG263")),
    ],
)
def test_a_browser_can_tell_the_copy_from_the_original(tmp_path, labels, expected):
    original = create_rtstruct({"lt par": create_cylinder()}, **labels)
    copy_path = write_copy(save_dataset(original, tmp_path / "RS.dcm"))
    write_renamed(copy_path, tmp_path / "second.dcm", {"1": "Parotid_R"})
    for count, copy in enumerate(map(pydicom.dcmread, (copy_path, tmp_path / "second.dcm")), start=1):
        assert (copy.SeriesDescription, copy.StructureSetLabel) == expected
        assert (
            copy.SeriesInstanceUID != original.SeriesInstanceUID and copy.StudyInstanceUID == original.StudyInstanceUID
        )
        assert [item.Manufacturer for item in copy.ContributingEquipmentSequence] == ["ContourClassifier"] * count
        assert copy.ContributingEquipmentSequence[-1].PurposeOfReferenceCodeSequence[0].CodeValue == "109103"

"""Nothing that identifies a patient reaches the report or the audit log."""

import hashlib
import json
import re
import unicodedata
import zipfile
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from contour_classifier.batch import curate_archive, documents, reverse_archive
from contour_classifier.io import read_structure_set, write_masks
from contour_classifier.io.ct import read_ct
from support.archives import read_rows, save_head, save_rows
from support.dicom_files import save_ct
from support.volume_files import create_box, create_scan, save_segmentation, save_volume

SURNAMES = ["Müller", "O'Brien", "Nguyen", "García-Núñez", "Kowalczyk", "Иванов", "山田太郎", "Lungren", "Cordova"]
DATE_FORMATS = ["%Y%m%d", "%Y-%m-%d", "%d.%m.%Y", "%m-%d-%y", "%d%b%Y", "%d %B %Y", "%y%m%d", "%d_%m_%y"]
STEMS = ["lt par", "cord", "PTV70", "Lens_L", "zRing", "BRAIN", ""]
STRUCTURE_COUNT = 4


@st.composite
def draw_patient(draw):
    """Header values, and structure names that hold them in other spellings."""
    surname, number = draw(st.sampled_from(SURNAMES)), str(draw(st.integers(1_000_000, 9_999_999)))
    birth_date = draw(st.dates(date(1931, 1, 1), date(1999, 1, 1)).filter(lambda value: value.day > 12))
    spellings = [surname, surname.upper(), surname.lower(), fold_text(surname), f"J{surname}", number, f"AB{number}"]
    spellings += [f"{number[:3]}-{number[3:]}", f"00{number}", *map(birth_date.strftime, DATE_FORMATS)]
    parts = st.tuples(st.sampled_from(STEMS), st.sampled_from(spellings))
    name = st.builds(
        lambda part, separator, order: separator.join(part[::order]).strip(),
        parts,
        st.sampled_from([" ", "_", "^", "-", ""]),
        st.sampled_from([1, -1]),
    )
    names = draw(st.lists(name, min_size=STRUCTURE_COUNT, max_size=STRUCTURE_COUNT, unique_by=str.casefold))
    return surname, number, birth_date, names


def fold_text(text):
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def create_masks():
    return [create_box((1, 1 + 4 * index, 1), (6, 4 + 4 * index, 9)) for index in range(STRUCTURE_COUNT)]


def save_rtstruct(directory, names, header):
    roi_names = ["lt par", "Lens_L", "Eye_L", "PTV70"]
    return save_head(directory / "RS.dcm", dict(zip(roi_names, names, strict=True)), roi_names=roi_names, **header)


def save_zip(directory, names, header):
    path = save_rtstruct(directory, names, header)
    with zipfile.ZipFile(directory / f"{directory.name}.zip", "w") as zip_file:
        zip_file.write(path, f"{directory.name}/RS.dcm")
    path.unlink()


def save_dicom_seg(directory, names, header):
    positions = [(0, 0, 2.5 * index) for index in range(8)]
    ct_path = save_ct(directory / "CT", create_scan(), positions, SpecificCharacterSet="ISO_IR 192", **header)
    images = [sitk.GetImageFromArray(mask) for mask in create_masks()]
    for image in images:
        image.CopyInformation(read_ct(ct_path))
    write_masks(dict(zip(names, images, strict=True)), directory / "masks.seg.dcm", ct_path)


def save_seg_nrrd(directory, names, header):
    segments = [{"ID": name, "Name": name, "Layer": index, "LabelValue": 1} for index, name in enumerate(names)]
    save_segmentation(create_masks(), segments, directory / f"{directory.name}.seg.nrrd")


def save_mask_directory(directory, names, header):
    for name, mask in zip(names, create_masks(), strict=True):
        save_volume(mask, directory / "masks" / f"{name}.nrrd")


def save_label_map(directory, names, header):
    save_volume(sum(value * mask for value, mask in enumerate(create_masks(), start=1)), directory / "labels.nii.gz")
    labels = {"background": 0} | {name: value for value, name in enumerate(names, start=1)}
    (directory / "dataset.json").write_text(json.dumps({"labels": labels}))


def iter_strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from iter_strings(item)


def read_shared_text(summary):
    """Every string of the log and of the report's data, without checksums, ids, times and outlines."""
    blocks = re.findall(r'type="application/json">(.*?)</script>', summary.report.read_text("utf-8"), re.DOTALL)
    assert blocks
    strings = iter_strings(list(map(json.loads, blocks + summary.audit_log.read_text().splitlines())))
    text = "\n".join(string for string in strings if not re.fullmatch(r"M[\d Mlz-]+|.*\+00:00", string))
    return fold_text(re.sub(r"[0-9a-f]{12,}|v2_S\w+", "", text))


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    "save_set", [save_rtstruct, save_zip, save_dicom_seg, save_seg_nrrd, save_mask_directory, save_label_map]
)
@settings(max_examples=6, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(patient=draw_patient())
def test_planted_identity_reaches_neither_the_report_nor_the_log(monkeypatch, save_set, patient):
    monkeypatch.setattr(documents, "is_xlsx_available", lambda: False)
    surname, number, birth_date, names = patient
    header = {"PatientName": f"{surname}^Jo", "PatientID": f"AB{number}", "PatientBirthDate": f"{birth_date:%Y%m%d}"}
    with TemporaryDirectory() as name:
        root = Path(name)
        directory = root / "archive" / f"{surname} {number} {birth_date}"
        save_set(directory, names, header)
        (directory / "damaged").mkdir()
        (directory / "damaged" / f"{names[0]}.nrrd").write_bytes(b"NRRD0004\n")
        (directory / f"{names[1]}.dcm").symlink_to(root / surname)
        rows = [row for row in read_rows(curate_archive(root / "archive", root / "output").table) if row["id"]]
        assert sorted(row["name"].removeprefix("'") for row in rows) == sorted(names)
        rows = [row | {"accept": "yes"} if row["proposed_name"] else row for row in rows]
        rows[-1] |= {"new_name": f"z{number}"}
        summary = curate_archive(root / "archive", root / "output", decisions=save_rows(rows, root / "decisions.csv"))
        assert len(summary.failures) == 2 and summary.renamed
        text = read_shared_text(summary)

        reverse_archive(root / "output", root / "restored", summary.audit_log)
        [restored_path] = {row["path"] for row in rows}
        restored_path += ".seg.nrrd" * (save_set is save_label_map)
        assert sorted(s.name for s in read_structure_set(root / "restored" / restored_path)) == sorted(names)

    words = [word for word in re.split(r"\W", fold_text(surname)) if len(word) > 1]
    assert not [word for word in words if word in text]
    digits = re.sub(r"(?<=\d)[ _./-](?=\d)", "", text)
    dates = [re.sub(r"[ _.-]", "", birth_date.strftime(pattern)).lower() for pattern in DATE_FORMATS]
    assert not [value for value in (number, number[3:], str(birth_date.year), *dates) if value in digits]


def test_header_values_that_resemble_anatomy_or_a_dose_are_redacted(project):
    save_head(project.archive / "a", {"bolus": "Hart", "PTV70": "PTV 6600"}, PatientName="Hart^Jo", PatientID="6600")
    text = read_shared_text(project.curate())
    assert "lt par" in text and not re.search(r"\bhart|6600", text)


def test_set_ids_depend_on_a_key_and_full_names_are_shown_only_on_request(project, tmp_path):
    save_head(project.archive / "7654321", {"bolus": "wax Smith"})
    summary = project.curate()
    set_id = read_rows(summary.table)[0]["set"]
    assert set_id in summary.report.read_text("utf-8") and set_id[1:] not in hashlib.sha256(b"7654321").hexdigest()
    other = curate_archive(project.archive, tmp_path / "other", show_names=True, show_paths=True)
    assert read_rows(other.table)[0]["set"] != set_id
    assert all(text in other.report.read_text("utf-8") for text in ("wax Smith", "7654321"))
    assert "Smith" not in other.audit_log.read_text()

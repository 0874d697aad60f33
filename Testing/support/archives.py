"""Small archives made from the demo phantom, and readers for the outputs of a run."""

import csv
import json
import pickle
from functools import cache
from io import BytesIO

import numpy as np
import pydicom

from contour_classifier.batch import classification, reverse, run
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.errors import InputError
from contour_classifier.result import Result, create_structure_results
from support.dicom_files import create_rtstruct, save_dataset
from support.predictions import create_prediction

HEAD = ("BRAIN", "Hirnstamm", "Eye_L", "oeil droit", "Lens_R", "Lens_L", "lt par", "PTV70", "bolus")
"""The two lenses have each other's names."""

DOCUMENTS = {"report.html", "audit.jsonl", "private-journal.jsonl"} | {
    f"{name}.{suffix}" for name in ("structures", "spellings") for suffix in ("csv", "xlsx")
}


@cache
def _get_contours():
    shapes = [shape for shape in create_phantom_shapes() if shape.name in HEAD]
    return {s.name: (s.organ, [points[:: len(points) // 16 or 1] for points in s.contours()]) for s in shapes}


@cache
def _encode_head(roi_names, shifts_mm):
    offsets = {name: (0, dict(shifts_mm).get(name, 0), 0) for name in roi_names}
    rois = {name: [points + offsets[name] for points in _get_contours()[name][1]] for name in roi_names}
    stream = BytesIO()
    create_rtstruct(rois, SpecificCharacterSet="ISO_IR 192").save_as(stream, implicit_vr=True)
    return stream.getvalue()


def save_head(path, names=None, *, roi_names=HEAD, shifts_mm=None, **elements):
    """Save the phantom's ROIs `roi_names` as a new RTSTRUCT instance. `names` renames some, `shifts_mm` moves some."""
    content = _encode_head(tuple(roi_names), tuple(sorted((shifts_mm or {}).items())))
    dataset = pydicom.dcmread(BytesIO(content), force=True)
    dataset.update({"SOPInstanceUID": pydicom.uid.generate_uid(None), **elements})
    for roi in dataset.StructureSetROISequence:
        roi.ROIName = (names or {}).get(roi.ROIName, roi.ROIName)
    return save_dataset(dataset, path)


def run_in_process(monkeypatch):
    """Make runs call their jobs serially in this process."""

    def run_jobs(function, pending, create_job, **_):
        while pending:
            item = pending.popleft()
            try:
                outcome = function(pickle.loads(pickle.dumps(create_job(item))))
            except (InputError, OSError) as error:
                outcome = error
            yield item, pickle.loads(pickle.dumps(outcome))

    monkeypatch.setattr(run, "run_all", run_jobs)
    monkeypatch.setattr(reverse, "run_all", run_jobs)


def replace_classifier(monkeypatch):
    """Replace the networks by a lookup of the phantom's organs by position. The naming rules stay real."""
    organs = [(organ, np.concatenate(contours)) for organ, contours in _get_contours().values() if organ]
    centers = {organ: (points.min(axis=0) + points.max(axis=0)) / 2 for organ, points in organs}

    def find_organ(stack):
        distances_mm = {organ: np.linalg.norm(stack.bounds_lps_mm.mean(axis=0) - centers[organ]) for organ in centers}
        return min((organ for organ in centers if distances_mm[organ] < 8), key=distances_mm.get, default=None)

    def classify_by_position(structures, model, profile):
        predictions = {s.id: create_prediction(find_organ(s.stack)) for s in structures if s.stack}
        return Result(create_structure_results(structures, predictions, profile), (), run.load_model(model).checksum)

    monkeypatch.setattr(classification, "classify", classify_by_position)


def read_contents(directory):
    """Path → bytes, for every file that is not hidden."""
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {p.as_posix(): (directory / p).read_bytes() for p in paths if not any(part[0] == "." for part in p.parts)}


def read_copies(directory):
    return {name: content for name, content in read_contents(directory).items() if name not in DOCUMENTS}


def read_rows(table_path):
    with table_path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save_rows(rows, table_path, encoding="utf-8-sig", **dialect):
    with table_path.open("w", encoding=encoding, errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return table_path


def edit_rows(table_path, output_path, cells_by_name, *, is_filtered=True, name_column="name"):
    """Save a table with the cells of some rows replaced; if `is_filtered`, without the other rows."""
    rows = [row for row in read_rows(table_path) if row[name_column] in cells_by_name or not is_filtered]
    return save_rows([row | cells_by_name.get(row[name_column], {}) for row in rows], output_path)


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]

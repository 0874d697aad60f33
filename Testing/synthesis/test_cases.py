import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.cases import Case, create_folds, find_cases, read_labeled_structures, split_cases
from contour_classifier.errors import InputError


def create_cases(patient_counts, split="train"):
    """Return two cases for each patient; `patient_counts` is by source."""
    return [
        Case(f"{source}-{index}-{observer}", f"{source}-{index}", split, Path(), None, source)
        for source, count in patient_counts.items()
        for index in range(count)
        for observer in "ab"
    ]


def get_patients(cases):
    return {case.patient for case in cases}


def write_index(directory, *patients):
    directory.mkdir(exist_ok=True)
    entries = [{"case": f"c-{p}", "patient": p, "split": "train", "structures": {}} for p in patients]
    (directory / "cases.json").write_text(json.dumps(entries))


@given(st.integers(2, 40), st.floats(0, 1), st.integers(0, 1000))
def test_the_split_partitions_whole_training_patients(patient_count, fraction, seed):
    cases = create_cases({"clinic": patient_count})
    training, validation = split_cases(cases + create_cases({"other": 5}, "test"), fraction, seed)
    assert training
    assert validation
    assert not get_patients(training) & get_patients(validation)
    assert sorted(case.name for case in training + validation) == sorted(case.name for case in cases)
    assert get_patients(split_cases(cases[::-1], fraction, seed)[1]) == get_patients(validation)


def test_the_split_is_stratified_and_spares_scarce_sources():
    _, validation = split_cases(create_cases({"large": 40, "medium": 10, "scarce": 2}), 0.2)
    sources = [case.source for case in validation[::2]]
    assert {source: sources.count(source) for source in sources} == {"large": 8, "medium": 2}


def test_one_patient_cannot_be_split():
    with pytest.raises(InputError, match="at least two patients"):
        split_cases(create_cases({"clinic": 1}))


def test_folds_partition_the_patients_evenly_by_source():
    cases = create_cases({"first": 3, "second": 6})
    folds = create_folds(cases, 3)
    assert set().union(*folds) == get_patients(cases)
    assert [sorted(patient[0] for patient in fold) for fold in folds] == [["f", "s", "s"]] * 3
    with pytest.raises(InputError, match="cannot have 10 folds"):
        create_folds(cases, 10)


def test_nested_collections_are_found_and_one_scan_is_one_patient(tmp_path):
    write_index(tmp_path, "openkbp-131", "first")
    write_index(tmp_path / "native", "0522c0017")
    cases = find_cases(tmp_path)
    assert [(case.collection, case.patient) for case in cases] == [
        ("", "0522c0017"),
        ("", "first"),
        ("native", "0522c0017"),
    ]
    assert cases[2].path == tmp_path / "native/cases/c-0522c0017/masks"


def test_names_are_the_ground_truth_and_ambiguous_ones_are_omitted(tmp_path):
    expected = {"Lt Kidney": "Kidney_L", "External": "Body", "Femur_R": "Femur_Head_R", "ptv70": None, "Sternum": None}
    (tmp_path / "patient").mkdir()
    image = sitk.GetImageFromArray(np.pad(np.ones((4, 4, 4), np.uint8), 1))
    for name in (*expected, "ROI_7", "cord old", "Kidney", "Skin"):
        sitk.WriteImage(image, tmp_path / "patient" / f"{name}.nrrd")
    (case,) = find_cases(tmp_path)
    assert {structure.name: organ for structure, organ in read_labeled_structures(case)} == expected

import json
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pytest

import contour_classifier as cc
from contour_classifier.anatomy.organs import swap_side
from contour_classifier.classifier.evidence import encode_structure
from contour_classifier.classifier.model import ClassifierModel, load_model
from contour_classifier.classifier.predict import predict_organs
from contour_classifier.classifier.shape import compute_shape_features
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.geometry import Structure, StructureSet, create_stack_from_contours
from contour_classifier.geometry.window import render_slice_windows
from support.dicom_files import create_cylinder

SHAPES = [shape for shape in create_phantom_shapes(37) if shape.stack]
EXPECTED_ORGANS = [shape.organ or {"BODY": "Body", "Trachea": "Trachea"}.get(shape.name) for shape in SHAPES]


def create_head(omitted_organs=(), transform=lambda points: points):
    """Return the phantom; each structure's id is its index in SHAPES."""
    return StructureSet(
        tuple(
            Structure(
                str(index), shape.name, create_stack_from_contours([transform(contour) for contour in shape.contours()])
            )
            for index, shape in enumerate(SHAPES)
            if shape.organ not in omitted_organs
        )
    )


def predict_organ_names(structures, **options):
    return [prediction.organ for prediction in predict_organs(structures, **options).predictions.values()]


def get_structure_id(organ):
    return str([shape.organ for shape in SHAPES].index(organ))


def test_the_phantom_is_recognized_at_any_origin():
    assert (
        predict_organ_names(create_head(transform=lambda points: points + np.array([300, -700, 1500])))
        == EXPECTED_ORGANS
    )


def test_a_mirror_image_swaps_the_sides():
    assert predict_organ_names(create_head(transform=lambda points: points * (-1, 1, 1))) == [
        name and swap_side(name) for name in EXPECTED_ORGANS
    ]


def test_names_never_change_an_organ():
    misnamed = StructureSet(tuple(replace(structure, name="Parotid_L") for structure in create_head()))
    assert [entry.organ for entry in cc.classify(misnamed)] == predict_organ_names(create_head())


@pytest.mark.parametrize(
    ("omitted_organs", "kind"),
    [((), "brain"), (("Brain",), "eyes and brainstem"), (("Brain", "Eye_L"), "other organs")],
)
def test_the_best_anchor_is_used(omitted_organs, kind):
    result = predict_organs(create_head(omitted_organs))
    assert [anchor.kind for anchor in result.anchors] == [kind]
    assert next(iter(result.predictions[get_structure_id("Parotid_L")].votes)) == "Parotid_L"


def test_an_anchor_can_be_given():
    (anchor,) = predict_organs(create_head(), anchor={get_structure_id("Brainstem"): "Brainstem"}).anchors
    assert (anchor.kind, anchor.structure_ids) == ("other organs", (get_structure_id("Brainstem"),))
    with pytest.raises(cc.InputError, match="anchor"):
        predict_organs(create_head(), anchor={"no such id": "Brain"})


def test_frames_of_reference_are_decided_separately():
    second_frame = [
        replace(s, id=f"b{s.id}", frame_of_reference="b") for s in create_head(["Brain"], lambda points: points + 40)
    ]
    result = predict_organs(StructureSet((*create_head(), *second_frame)))
    assert [anchor.kind for anchor in result.anchors] == ["brain", "eyes and brainstem"]
    assert [result.predictions[s.id].organ for s in second_frame] == predict_organ_names(create_head(["Brain"]))


def predict_with_lymph_nodes(structure_count):
    shapes = [shape for shape in create_phantom_shapes(structure_count) if shape.stack]
    return list(predict_organs(Structure(str(n), "", s.stack) for n, s in enumerate(shapes)).predictions.values())


def test_a_set_larger_than_any_neighborhood_is_recognized():
    predictions = predict_with_lymph_nodes(50)
    assert len(predictions) > 2 * load_model().metadata.neighbor_count
    assert [prediction.organ for prediction in predictions[: len(SHAPES)]] == EXPECTED_ORGANS


def test_a_neighborhood_full_of_nodes_causes_no_wrong_organ_or_conflict():
    for prediction, expected in zip_longest(predict_with_lymph_nodes(90), EXPECTED_ORGANS):
        assert prediction.organ in (None, expected)
        assert expected is None or expected in prediction.plausible_organs


def test_every_slice_votes():
    structures = create_head()
    result = predict_organs(structures).predictions
    assert [sum(result[s.id].votes.values()) for s in structures] == [len(s.stack) for s in structures]


def test_identical_slices_pass_the_trunk_once(monkeypatch):
    window_counts = []
    compute_image_features = ClassifierModel.compute_image_features
    monkeypatch.setattr(
        ClassifierModel,
        "compute_image_features",
        lambda model, windows: window_counts.append(len(windows)) or compute_image_features(model, windows),
    )
    stack = create_stack_from_contours(create_cylinder(heights=range(0, 120, 3)))
    features = encode_structure(compute_shape_features(stack), load_model()).image_features
    assert window_counts == [3]
    assert features == pytest.approx(compute_image_features(load_model(), render_slice_windows(stack)), abs=1e-4)


def test_a_set_without_orientation_has_no_sided_organ():
    expected = [None if name and swap_side(name) != name else name for name in predict_organ_names(create_head())]
    assert predict_organ_names([replace(s, has_orientation=False) for s in create_head()]) == expected


def test_a_real_set_is_named_without_torch(real_data):
    program = "import sys; sys.modules['torch'] = None; from contour_classifier.cli import main; main()"
    command = [sys.executable, "-c", program, "classify", "--json", real_data / "rtstruct/headneck-rtog/RS.dcm"]
    entries = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["structures"]
    renamed = {entry["name"]: entry["proposed_name"] for entry in entries if entry["status"] == "rename"}
    assert {name: new for name, new in renamed.items() if new in cc.ORGANS} == {
        "PAROTID_LT": "Parotid_L",
        "PAROTID_RT": "Parotid_R",
        "BRAIN_STEM": "Brainstem",
        "SPINAL_CORD": "SpinalCord",
    }


def test_really_swapped_lenses_come_first_for_review(real_data):
    result = cc.classify(real_data / "rtstruct/headneck-eclipse/RS.dcm")
    first = {(entry.name, entry.status, entry.proposed_name) for entry in list(result.sort_by_priority())[:2]}
    assert first == {("Lens_L", "review", "Lens_R"), ("Lens_R", "review", "Lens_L")}


def test_structures_are_encoded_while_later_ones_are_still_being_read(monkeypatch):
    has_started = threading.Event()
    monkeypatch.setattr(
        "contour_classifier.classifier.predict.encode_structure",
        lambda *a: (has_started.set(), encode_structure(*a))[1],
    )
    structures = create_head()

    def yield_after_first_encoding():
        first, *rest = structures
        yield first
        assert has_started.wait(30)
        yield from rest

    assert predict_organ_names(yield_after_first_encoding()) == predict_organ_names(structures)

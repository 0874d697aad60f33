import logging
import os
import sys
from pathlib import Path

import numpy as np
import pytest

HARNESS = Path(__file__).parents[1] / "harness"


def pytest_pycollect_makemodule():
    if "PYTHONQT_PREFIX" not in os.environ:
        pytest.skip("set PYTHONQT_PREFIX to where Testing/harness/build_pythonqt.sh installed PythonQt")
    if "slicer_app" not in sys.modules:
        sys.path.append(str(HARNESS))
        import slicer_app

        slicer_app.start_application()


@pytest.fixture(autouse=True)
def clean_scene(monkeypatch, caplog):
    """Each test gets an empty scene and settings, and fails on any exception that Qt, VTK or the panel would log."""
    import slicer

    uncaught = []
    monkeypatch.setattr(sys, "excepthook", lambda _type, error, traceback: uncaught.append(error))
    yield
    slicer.mrmlScene.Clear()
    slicer.app.userSettings().clear()
    if uncaught:
        raise uncaught[0]
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


@pytest.fixture
def logic():
    from ContourClassifier import ContourClassifierLogic

    return ContourClassifierLogic()


@pytest.fixture
def panel():
    from support.slicer_user import open_panel

    widget = open_panel()
    yield widget.panel
    widget.cleanup()
    widget.window.delete()


@pytest.fixture
def stub_predictions(monkeypatch):
    """Replace the networks with the phantom's true organs, identified by position, to test the controls.

    The model has only the phantom's organs as classes. The two lowest slices of each organ vote for "Other", and the
    brain is the anchor.
    """
    from contour_classifier import api
    from contour_classifier.anatomy.organs import OTHER
    from contour_classifier.classifier.anchor import Anchor
    from contour_classifier.classifier.predict import SetPrediction
    from contour_classifier.classifier.prediction import OrganPrediction
    from support.slicer_scenes import get_phantom_shapes

    shapes = [shape for shape in get_phantom_shapes() if shape.organ]
    organs = frozenset(shape.organ for shape in shapes)
    classes = (OTHER, *sorted(organs))

    def create_prediction(stack):
        matches = (s.organ for s in shapes if np.allclose(s.stack.bounds_lps_mm, stack.bounds_lps_mm, atol=3))
        organ = next(matches, None)
        votes = [classes.index(organ if organ and index >= 2 else OTHER) for index in range(len(stack))]
        return OrganPrediction(
            organ=organ,
            confidence=0.99,
            is_confident=bool(organ),
            probabilities={organ or OTHER: 0.99},
            slice_probabilities=np.eye(len(classes))[votes],
            plausible_organs=organs & {organ},
            excluded_organs=organs - {organ},
            classes=classes,
        )

    def predict_organs(structures, model, anchor, progress):
        predictions = {structure.id: create_prediction(structure.stack) for structure in structures if structure.stack}
        brain_ids = tuple(anchor or (id_ for id_, prediction in predictions.items() if prediction.organ == "Brain"))
        return SetPrediction(
            predictions, (Anchor("brain", brain_ids, "head") if brain_ids else Anchor("none"),), "stub"
        )

    monkeypatch.setattr(api, "predict_organs", predict_organs)


@pytest.fixture
def threshold_glands(monkeypatch):
    from support.glands import install_threshold_model

    install_threshold_model(monkeypatch)

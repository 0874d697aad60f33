"""The examples of docs/scripting.md and of the docstrings, and what Slicer imports at start-up."""

import doctest
import importlib
import pkgutil
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import slicer

from contour_classifier.scene.segments import get_segment_names
from support.dicom_files import create_rtstruct, read_roi_names, save_dataset
from support.glands import create_neck_ct
from support.slicer_scenes import create_contours_node, create_phantom_node, create_volume_node, get_phantom_rois

ROOT = Path(__file__).parents[2]
PAGES = {"current": ROOT / "docs/scripting.md", "0.1.0": ROOT / "Testing/fixtures/slicer/scripting-0.1.0.md"}
# The last example of a page is a script, and the others are for the console.
EXAMPLES = {name: re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.S) for name, path in PAGES.items()}

# Runs before the script: anything installed here that Slicer does not bundle cannot be imported.
IMPORT_RESTRICTIONS = """
import importlib, importlib.metadata, pkgutil, sys
BUNDLED = {"numpy", "scipy", "pydicom", "simpleitk", "pillow", "highdicom", "requests", "charset-normalizer",
           "packaging", "typing-extensions", "vtk", "slicer-core", "onnxruntime", "contour-classifier"}
for name, owners in importlib.metadata.packages_distributions().items():
    if not {owner.lower().replace("_", "-") for owner in owners} & BUNDLED and name not in sys.stdlib_module_names:
        sys.modules.setdefault(name, None)

assert "ContourClassifier" in sys.modules
assert not any(map(sys.modules.get, ("onnxruntime", "SimpleITK", "pydicom", "contour_classifier.naming")))
for part in ("scene", "ui"):
    package = importlib.import_module(f"contour_classifier.{part}")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
import contour_classifier.batch
"""


@pytest.mark.parametrize("page", PAGES)
def test_the_console_examples_run(page, tmp_path, monkeypatch, capsys, threshold_glands):
    rois = get_phantom_rois(10)
    save_dataset(create_rtstruct(rois), tmp_path / "exports" / "RS.dcm")
    shutil.copy(next((ROOT / "Resources").glob("*.csv")), tmp_path / "clinic.csv")
    (tmp_path / "protocol.txt").write_text("Parotid\nLarynx\n")
    create_contours_node(rois)
    create_volume_node(create_neck_ct())
    monkeypatch.chdir(tmp_path)
    console = {"slicer": slicer}
    for example in EXAMPLES[page][:-1]:
        exec(example, console)
    assert re.search(r"lt par +Parotid_L +rename", capsys.readouterr().out)
    assert "Parotid_L" in read_roi_names(tmp_path / "RS.renamed.dcm")
    assert "Parotid_L" in read_roi_names(tmp_path / "curated" / "RS.dcm")
    assert (tmp_path / "structures.csv").exists()


@pytest.mark.parametrize("script", sorted({examples[-1] for examples in EXAMPLES.values()}), ids=lambda _: "script")
def test_the_script_runs_without_a_window_on_slicers_own_packages(script, tmp_path):
    assert slicer.util.saveNode(create_phantom_node(count=10), str(tmp_path / "in.seg.nrrd"))
    (tmp_path / "rename.py").write_text(IMPORT_RESTRICTIONS + script, "utf-8")
    command = [
        sys.executable,
        ROOT / "Testing" / "harness" / "slicer_app.py",
        "rename.py",
        "in.seg.nrrd",
        "out.seg.nrrd",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr

    from ContourClassifier import ContourClassifierLogic

    node = slicer.util.loadSegmentation(str(tmp_path / "out.seg.nrrd"))
    assert "Parotid_L" in get_segment_names(node).values()
    assert "lt par" in ContourClassifierLogic().revert(node).values()


def test_the_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    packages = [importlib.import_module(f"contour_classifier.{name}") for name in ("scene", "ui")]
    names = [module.name for p in packages for module in pkgutil.iter_modules(p.__path__, f"{p.__name__}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 5
    assert sum(result.failed for result in results) == 0


def test_the_module_describes_itself():
    from ContourClassifier import ContourClassifier

    module = ContourClassifier(types.SimpleNamespace()).parent
    assert (module.title, module.categories) == ("Contour Classifier", ["Radiotherapy"])
    assert "not a medical device" in module.helpText

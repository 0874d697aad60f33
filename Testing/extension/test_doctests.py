"""The examples in docstrings. Those that need Slicer run in Testing/panel."""

import doctest
from importlib import import_module

import pytest

from extension.shipped_files import MODULE_DIRECTORY, list_shipped_files

MODULE_NAMES = [
    path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for path in list_shipped_files()
    if path.endswith(".py")
    and not path.startswith(("ContourClassifier.py", "contour_classifier/scene/", "contour_classifier/ui/"))
    and ">>> " in (MODULE_DIRECTORY / path).read_text("utf-8")
]


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_docstring_examples(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(module_name), optionflags=doctest.ELLIPSIS)
    assert results.attempted > 0
    assert results.failed == 0

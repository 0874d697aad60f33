from functools import partial
from types import SimpleNamespace

import pytest

from contour_classifier.batch import curate_archive
from support.archives import replace_classifier, run_in_process


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The paths of an archive and its output, and `curate`, which runs in this process without networks."""
    run_in_process(monkeypatch)
    replace_classifier(monkeypatch)
    archive, output = tmp_path / "archive", tmp_path / "output"
    return SimpleNamespace(archive=archive, output=output, curate=partial(curate_archive, archive, output))

"""The examples in the user docs of the first release still run. Those for Slicer run in Testing/panel."""

import shlex
import sys
from pathlib import Path

import pytest

import contour_classifier as cc
from contour_classifier.cli import main


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as exit_info:
            main()
        assert not exit_info.value.code

    return run_line


def read_names(path):
    return {structure.id: structure.name for structure in cc.read_structure_set(path)}


def test_command_line_examples(run_command):
    run_command("contour-classifier demo -o phantom.dcm")
    run_command("contour-classifier rename phantom.dcm -o renamed.dcm --accept 15 --accept 16")

    result = cc.classify("phantom.dcm")
    swapped = [entry.id for entry in result if entry.side_swapped]
    cc.rename("phantom.dcm", "corrected.dcm", accept=swapped)

    assert swapped == ["15", "16"]
    assert read_names("corrected.dcm") == read_names("renamed.dcm")
    assert read_names("corrected.dcm")["15"] == read_names("phantom.dcm")["16"]


def test_naming_examples():
    from contour_classifier.naming import read_name, validate

    assert read_name("Parotis li.").organ == "Parotid_L"
    assert validate("Parotid_Left") == ["The side comes last, as _L or _R."]


def test_archive_examples(run_command):
    run_command("contour-classifier demo -o archive/RS.dcm")
    assert cc.curate_archive("archive", "curated", dry_run=True).failures == []
    assert Path("curated/report.html").is_file()

    run_command("contour-classifier batch archive -o curated --decisions curated/structures.csv")
    cc.reverse_archive("curated", "restored", "curated/audit.jsonl")

    assert "Parotid_L" in read_names("curated/RS.dcm").values()
    assert read_names("restored/RS.dcm") == read_names("archive/RS.dcm")


def test_gland_examples(real_data):
    from contour_classifier import glands
    from contour_classifier.io.ct import read_ct

    ct = read_ct(real_data / "rtstruct/headneck-rtog/CT")
    result = glands.find_glands(ct)
    gland = result["Parotid_L"]
    generous = result.masks(cutoff=3)
    (comparison,) = glands.compare(result, {"Parotid_L": generous["Parotid_L"]})

    assert (gland.status, gland.agreement > 0.5, "HU" in str(gland.window)) == ("found", True, True)
    assert result.vote_map().GetSize() == ct.GetSize()
    assert comparison.overlap.dice > 0.85

import json
import os
import subprocess
import sys

import pydicom
import pytest
import SimpleITK as sitk

import contour_classifier as cc
from contour_classifier.cli import main
from contour_classifier.demo import create_phantom_shapes, phantom, write_phantom
from contour_classifier.geometry import create_stack_from_mask
from contour_classifier.io import read_structure_set

SHAPES = create_phantom_shapes()
IDS = {shape.name: str(number) for number, shape in enumerate(SHAPES, 1)}


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Run a command in this process; returns the exit status or its message, and what was printed."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["contour-classifier", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return run_command


@pytest.fixture(scope="module")
def rtstruct(tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "RS.dcm"
    write_phantom(path)
    return path


def read_names(path):
    return {structure.id: structure.name for structure in read_structure_set(path)}


def test_the_demo_comes_out_right(run_command, tmp_path):
    status, printed = run_command("demo", "--json", "-o", tmp_path / "demo.dcm")
    entries = {entry["name"]: entry for entry in json.loads(printed)["structures"]}
    assert status == 0
    assert list(read_names(tmp_path / "demo.dcm").values()) == list(entries)
    for shape in SHAPES:
        entry = entries[shape.name]
        if shape.organ:
            assert entry["organ"] == entry["proposed_name"] == shape.organ
            assert (entry["status"] == "review") == entry["side_swapped"] == shape.name.startswith("Lens")
        elif entry["status"] == "rename":
            assert entry["proposed_name"] == cc.naming.standardize_name(shape.name)
    assert entries["cord+5"]["proposed_name"] == "SpinalCord_PRV05"
    assert (entries["bolus"]["status"], entries["bolus"]["is_compliant"]) == ("review", False)


def test_json_is_what_the_api_returns(run_command, rtstruct):
    status, printed = run_command("classify", rtstruct, "--json")
    assert (status, json.loads(printed)) == (0, cc.classify(rtstruct).to_dict())


def test_rename_writes_a_copy_and_a_second_run_changes_nothing(run_command, rtstruct, tmp_path):
    before = rtstruct.read_bytes()
    status, printed = run_command("rename", rtstruct, "-o", tmp_path / "once.dcm")
    names = read_names(tmp_path / "once.dcm")
    assert (status, rtstruct.read_bytes()) == (0, before)
    assert [names[IDS[name]] for name in ("lt par", "Lens_L", "PTV70")] == ["Parotid_L", "Lens_L", "PTV_7000"]
    assert "--accept" in printed
    assert cc.rename(tmp_path / "once.dcm", tmp_path / "twice.dcm").names == {}
    assert read_names(tmp_path / "twice.dcm") == names


def test_accepting_a_swap_whole_and_by_half(run_command, rtstruct, tmp_path):
    out, left, right = tmp_path / "out.dcm", IDS["Lens_L"], IDS["Lens_R"]
    run_command("rename", rtstruct, "-o", out, "--accept", left, "--accept", right)
    assert (read_names(out)[left], read_names(out)[right]) == ("Lens_R", "Lens_L")
    _, printed = run_command("rename", rtstruct, "-o", out, "--accept", left, "--overwrite")
    assert (read_names(out)[left], read_names(out)[right]) == ("Lens_R^2", "Lens_R")
    assert "became Lens_R^2" in printed


def test_accept_takes_all_lists_and_typed_names(run_command, rtstruct, tmp_path):
    output_path, left, right, bolus = tmp_path / "out.dcm", IDS["Lens_L"], IDS["Lens_R"], IDS["bolus"]
    run_command("rename", rtstruct, "-o", output_path, "--accept", "all")
    assert [read_names(output_path)[id_] for id_ in (left, right, bolus)] == ["Lens_L", "Lens_R", "Bolus"]
    _, printed = run_command(
        "rename", rtstruct, "-o", output_path, "--overwrite", "--accept", f"{left}, {right},{bolus}=zOld"
    )
    assert [read_names(output_path)[id_] for id_ in (left, right, bolus)] == ["Lens_R", "Lens_L", "zOld"]
    assert "Left for review" not in printed


def test_a_typed_name_is_written_and_listed_if_it_contradicts_the_contour(rtstruct, tmp_path):
    body, brain = IDS["BODY"], IDS["BRAIN"]
    renamed = cc.rename(rtstruct, tmp_path / "out.dcm", accept={body: "external", brain: "Parotid_R"})
    names = read_names(tmp_path / "out.dcm")
    assert (names[body], names[brain], names[IDS["Parotid Right"]]) == ("External", "Parotid_R", "Parotid_R^2")
    assert set(renamed.conflicts) == {brain, IDS["Lens_L"], IDS["Lens_R"]}
    assert any("conflict" in notice for notice in renamed.notices)


def test_strict_fails_until_every_name_is_compliant(run_command, rtstruct, tmp_path):
    assert run_command("classify", rtstruct, "--strict")[0] == 3
    cc.rename(rtstruct, tmp_path / "out.dcm", accept=["all", IDS["Lens_L"], IDS["Lens_R"]])
    assert run_command("classify", tmp_path / "out.dcm", "--strict")[0] == 0


def test_classify_takes_a_dataset(rtstruct):
    assert cc.classify(pydicom.dcmread(rtstruct)).to_dict() == cc.classify(rtstruct).to_dict()


def test_dir_lists_the_public_names():
    assert {"classify", "rename", "naming", "segment_glands", "InputError"} <= set(dir(cc))
    assert all(getattr(cc, name) for name in dir(cc))


def test_a_profile_sets_the_output_name(run_command, rtstruct, tmp_path):
    (tmp_path / "clinic.csv").write_text("standard_name;output_name\nBone_Mandible;Jaw\n")
    run_command("rename", rtstruct, "-o", tmp_path / "out.dcm", "--profile", tmp_path / "clinic.csv")
    assert read_names(tmp_path / "out.dcm")[IDS["03 mandible"]] == "Jaw"


@pytest.mark.parametrize(
    "arguments",
    [
        "classify missing.dcm",
        "classify notes.txt",
        "classify RS --profile missing.csv",
        "classify RS --profile notes.txt",
        "classify RS --model .",
        "rename RS -o RS --overwrite",
        "rename RS -o notes.txt",
        "rename RS -o notes.txt/out.dcm",
        "rename RS -o out.dcm --accept 999",
        "rename RS -o out.dcm --accept 1=Hart",
        "rename RS -o out.dcm --accept 1=",
        "rename RS -o out.dcm --accept 999=Body",
        "rename RS -o out.dcm --accept 1=Body,1=External",
        "demo -o notes.txt",
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(run_command, rtstruct, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("hello")
    before = rtstruct.read_bytes()
    message, printed = run_command(*(rtstruct if word == "RS" else word for word in arguments.split()))
    assert message.startswith("Error: ") and message.endswith(".") and "\n" not in message
    assert (printed, rtstruct.read_bytes()) == ("", before)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "hello"}


def test_names_stay_text_on_a_windows_console(tmp_path):
    image = sitk.Image(4, 4, 4, sitk.sitkUInt8) + 1
    for key, value in {"ID": "a", "Name": "[red]肝 \x1b[2J", "LabelValue": "1", "Layer": "0"}.items():
        image.SetMetaData(f"Segment0_{key}", value)
    sitk.WriteImage(image, tmp_path / "set.seg.nrrd")
    command = [sys.executable, "-m", "contour_classifier", "classify", tmp_path / "set.seg.nrrd"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert rb"[red]\u809d \x1b[2J" in done.stdout


def test_start_up_imports_nothing_heavy():
    script = "import sys, contour_classifier.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "pydicom", "SimpleITK", "onnxruntime", "rich", "torch"} & set(loaded)


def test_the_phantom_has_any_size_and_its_masks_match_its_contours():
    assert len({structure.name for structure in phantom(40)}) == 40
    for shape in create_phantom_shapes(40):
        masked = create_stack_from_mask(*shape.mask())
        assert (masked is None) == (shape.stack is None) == (shape.name == "bolus")
        if masked:
            assert masked.volume_cc == pytest.approx(shape.stack.volume_cc, rel=0.15)
            assert masked.center_lps_mm == pytest.approx(shape.stack.center_lps_mm, abs=0.5)

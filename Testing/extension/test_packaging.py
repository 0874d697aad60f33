"""What Slicer's build and the Extensions Index check."""

import json
import re
import subprocess

from extension.shipped_files import CMAKE_LISTS, MODULE_DIRECTORY, generate_cmake_lists

ROOT = MODULE_DIRECTORY.parent


def test_cmake_lists_every_shipped_file():
    assert CMAKE_LISTS.read_text("utf-8") == generate_cmake_lists(), "run python Testing/extension/shipped_files.py"


def test_only_the_module_lies_where_slicer_looks_for_modules():
    assert [path.name for path in MODULE_DIRECTORY.glob("*.py")] == ["ContourClassifier.py"]


def test_the_index_entry_and_the_pictures_match_the_project():
    project = (ROOT / "CMakeLists.txt").read_text("utf-8")
    name = re.search(r"project\((\w+)\)", project)[1]
    entry = json.loads((ROOT / "Resources" / f"{name}.json").read_text("utf-8"))
    assert {"$schema", "category", "scm_url"} <= entry.keys()
    assert entry["scm_url"].endswith(f"/Slicer{name}.git")
    assert f'EXTENSION_HOMEPAGE "{entry["scm_url"].removesuffix(".git")}"' in project
    pictures = re.findall(r"/main/(\S+\.png)", project)
    assert len(pictures) == 2
    assert all((ROOT / picture).is_file() for picture in [*pictures, f"{name}/Resources/Icons/{name}.png"])


def test_the_project_names_its_license_file():
    project = (ROOT / "CMakeLists.txt").read_text("utf-8")
    assert (ROOT / re.search(r'EXTENSION_LICENSE_FILE "\$\{CMAKE_CURRENT_SOURCE_DIR\}/(.+)"', project)[1]).is_file()


def test_a_shallow_clone_is_within_the_size_limit_of_the_extensions_index(tmp_path):
    entry = json.loads((ROOT / "Resources" / "ContourClassifier.json").read_text("utf-8"))
    assert "scm_revision" not in entry  # with this key, the index measures a clone with its history
    subprocess.run(["git", "clone", "--quiet", "--depth", "1", ROOT.as_uri(), tmp_path], check=True)
    sizes = {path.relative_to(tmp_path): path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()}
    assert sum(sizes.values()) < 100e6
    assert sum(size for path, size in sizes.items() if path.parts[0] != ".git") < 60e6

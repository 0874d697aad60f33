"""The files that the extension installs. Run this to write them into the module's CMakeLists.txt."""

import re
from pathlib import Path

MODULE_DIRECTORY = Path(__file__).parents[2] / "ContourClassifier"
CMAKE_LISTS = MODULE_DIRECTORY / "CMakeLists.txt"


def list_shipped_files():
    paths = (
        path.relative_to(MODULE_DIRECTORY)
        for path in MODULE_DIRECTORY.rglob("*")
        if path.is_file() and path != CMAKE_LISTS
    )
    return sorted(path.as_posix() for path in paths if not any(p.startswith((".", "__pycache__")) for p in path.parts))


def generate_cmake_lists():
    text = CMAKE_LISTS.read_text(encoding="utf-8")
    for variable, python in (("MODULE_PYTHON_SCRIPTS", True), ("MODULE_PYTHON_RESOURCES", False)):
        lines = "".join(f"  {path}\n" for path in list_shipped_files() if path.endswith(".py") == python)
        text = re.sub(rf"set\({variable}\n[^)]*\)", f"set({variable}\n{lines}  )", text)
    return text


if __name__ == "__main__":
    CMAKE_LISTS.write_text(generate_cmake_lists(), encoding="utf-8")

"""The Slicer version that the module requires, and the packages that it uses and Slicer does not bundle."""

import importlib
import importlib.util
import subprocess
from dataclasses import dataclass

import slicer

from ..errors import InputError

MIN_SLICER_VERSION = (5, 12)
"""The first release that bundles pydicom 3."""


@dataclass(frozen=True)
class Package:
    """An importable package. `requirements` includes the dependencies that Slicer does not bundle."""

    title: str
    requirements: tuple[str, ...]
    purpose: str


RUNTIME = "onnxruntime"
PACKAGES = {
    RUNTIME: Package("ONNX Runtime", ("onnxruntime>=1.19",), "run the networks"),
    "nibabel": Package("nibabel", ("nibabel>=5.2",), "read NIfTI files"),
    "openpyxl": Package("openpyxl", ("openpyxl>=3.1", "et-xmlfile"), "read and write Excel workbooks"),
}

# With --no-deps, pip cannot replace a package that Slicer bundles.
PIP_OPTIONS = ("--no-deps", "--only-binary=:all:")
OFFLINE_INSTRUCTIONS = (
    "Without internet access, download the wheel for Slicer's Python on another computer, then run "
    "slicer.util.pip_install(['--no-deps', 'path/to/the.whl']) in Slicer's Python console."
)


def is_slicer_supported() -> bool:
    return (slicer.app.majorVersion, slicer.app.minorVersion) >= MIN_SLICER_VERSION


def check_slicer_version() -> None:
    """Raise `InputError` if this Slicer is older than `MIN_SLICER_VERSION`."""
    if not is_slicer_supported():
        required, found = ".".join(map(str, MIN_SLICER_VERSION)), f"{slicer.app.majorVersion}.{slicer.app.minorVersion}"
        raise InputError(f"Contour Classifier requires Slicer {required} or later, and this is Slicer {found}.")


def is_installed(module_name: str) -> bool:
    return importlib.util.find_spec(module_name) is not None


def check_requirements() -> None:
    """Raise `InputError` unless this Slicer can run the networks."""
    check_slicer_version()
    if not is_installed(RUNTIME):
        raise InputError("ONNX Runtime is not installed: run ContourClassifierLogic().install_runtime() once.")


def install_package(module_name: str) -> None:
    """Install `module_name`, a key of `PACKAGES`, unless it is installed."""
    check_slicer_version()
    if module_name not in PACKAGES:
        raise InputError(f"The package must be one of {', '.join(PACKAGES)}, not {module_name!r}.")
    if is_installed(module_name):
        return
    package = PACKAGES[module_name]
    try:
        slicer.util.pip_install([*PIP_OPTIONS, *package.requirements])
    except subprocess.CalledProcessError as error:
        raise InputError(f"{package.title} could not be installed. {OFFLINE_INSTRUCTIONS}") from error
    importlib.invalidate_caches()

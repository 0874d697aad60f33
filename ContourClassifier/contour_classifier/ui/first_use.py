"""Confirmation before a missing package is installed."""

from pathlib import Path

import slicer
from slicer.i18n import tr as _

from ..errors import InputError
from ..scene import requirements
from ..scene.requirements import OFFLINE_INSTRUCTIONS, PACKAGES, RUNTIME


def prompt_install(*module_names: str) -> bool:
    """Offer to install those of `module_names` that are missing, and return whether all are installed afterward."""
    missing = [name for name in module_names if not requirements.is_installed(name)]
    if not missing:
        return True
    purposes = "\n".join(f"• {PACKAGES[name].title}, to {PACKAGES[name].purpose}" for name in missing)
    question = _(
        "Contour Classifier uses packages that Slicer does not include:\n\n{purposes}\n\nThe download is small and "
        "replaces nothing in Slicer. No patient data leaves this computer. Install now?"
    )
    if not slicer.util.confirmOkCancelDisplay(question.format(purposes=purposes), detailedText=OFFLINE_INSTRUCTIONS):
        return False
    for name in missing:
        requirements.install_package(name)
    return True


def ensure_packages(*table_paths: str) -> None:
    """Require ONNX Runtime, and openpyxl if one of `table_paths` is a workbook. Raise `InputError` if declined."""
    has_workbook = any(Path(path).suffix.lower() == ".xlsx" for path in table_paths)
    for name in [RUNTIME, "openpyxl"] if has_workbook else [RUNTIME]:
        if not prompt_install(name):
            message = _("{package} is needed, and was not installed.").format(package=PACKAGES[name].title)
            raise InputError(f"{message} {OFFLINE_INSTRUCTIONS}")

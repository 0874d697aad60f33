"""TG-263 names for radiotherapy contours, from their geometry.

>>> import contour_classifier as cc
>>> cc.naming.standardize_name("Lt Fem Head")
'Femur_Head_L'
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Public name → its module. Loaded on first use, because Slicer imports this package at start-up.
_PUBLIC = {
    "InputError": "errors",
    "ORGANS": "anatomy.organs",
    "Result": "result",
    "classify": "api",
    "rename": "api",
    "read_structure_set": "io",
    "curate_archive": "batch",
    "reverse_archive": "batch",
    "segment_glands": "glands",
}
_PUBLIC_MODULES = ("demo", "naming")
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_PUBLIC, *_PUBLIC_MODULES, "__version__"])

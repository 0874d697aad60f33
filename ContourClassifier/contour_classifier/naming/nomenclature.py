"""The fixed names of TG-263 with their FMA codes, and their decomposition into a root and a side."""

import csv
import re
from pathlib import Path

with Path(__file__).with_name("tg263.csv").open(encoding="ascii", newline="") as _file:
    FMA_IDS = {row[0]: row[1] for row in list(csv.reader(_file))[1:]}
"""Each fixed name of the worksheet → its FMA code, or "" if it has none."""

# The worksheet spells this name with a lowercase L for the I. Both spellings are valid; this one is proposed.
FMA_IDS["LN_Iliac_Int_R"] = FMA_IDS["LN_lliac_Int_R"]

STANDARD_NAMES = tuple(sorted(FMA_IDS))

BOTH = "B"
"""The side of a structure that combines both members of a pair. The other sides are "L", "R" and "" for none."""

OPPOSITE_SIDE = {"L": "R", "R": "L"}

_IRREGULAR_NAMES = {
    "Lung_LUL": ("Lung_UL", "L"),
    "Lung_RUL": ("Lung_UL", "R"),
    "Lung_LLL": ("Lung_LL", "L"),
    "Lung_RLL": ("Lung_LL", "R"),
    "Lung_RML": ("Lung_ML", "R"),
    "Nasalconcha_LI": ("Nasalconcha", "L"),
    "Nasalconcha_RI": ("Nasalconcha", "R"),
    "Hippocampi": ("Hippocampus", BOTH),
    "Ovaries": ("Ovary", BOTH),
    "VB_L": ("VB_L", ""),  # lumbar
}
_IRREGULAR_PARTS = {parts: name for name, parts in _IRREGULAR_NAMES.items()}

PAIRED_ROOTS = frozenset(name[:-2] for name in FMA_IDS if name.endswith("_R") and "_PRV" not in name) | {
    root for root, side in _IRREGULAR_PARTS if side
}
"""The roots that take a side."""


def split_side(name: str) -> tuple[str, str]:
    """Return the root and the side of `name`.

    >>> split_side("Parotid_L"), split_side("Parotids"), split_side("VB_L")
    (('Parotid', 'L'), ('Parotid', 'B'), ('VB_L', ''))
    """
    if name in _IRREGULAR_NAMES:
        return _IRREGULAR_NAMES[name]
    if name.endswith(("_L", "_R")):
        return name[:-2], name[-1]
    if name.endswith("s") and name[:-1] in PAIRED_ROOTS and _format_plural(name[:-1]) == name:
        return name[:-1], BOTH
    return name, ""


def join_side(root: str, side: str) -> str:
    """Return the name of `root` on `side`.

    >>> join_side("Lung_UL", "L"), join_side("Kidney", BOTH), join_side("Cochlea", BOTH)
    ('Lung_LUL', 'Kidneys', 'Cochlea')
    """
    if (root, side) in _IRREGULAR_PARTS:
        return _IRREGULAR_PARTS[root, side]
    return _format_plural(root) if side == BOTH else f"{root}_{side}" if side else root


def _format_plural(root: str) -> str:
    """Where the worksheet has no plural, its name without a side stands for the pair."""
    return root if root in FMA_IDS and f"{root}s" not in FMA_IDS else f"{root}s"


_NOT_A_ROOT = re.compile("-|TV$|_PRV|_lliac")
ROOTS = frozenset(split_side(name)[0] for name in FMA_IDS if not _NOT_A_ROOT.search(name))
"""The roots of the worksheet's anatomy, devices and other volumes, without targets, PRVs and subtractions."""

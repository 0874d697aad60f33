"""The grammar of TG-263 target names: one type that parses, validates and formats them."""

import re
from dataclasses import dataclass

from .nomenclature import FMA_IDS, ROOTS

MAX_LENGTH = 16
TARGET_TYPES = ("IGTV", "ICTV", "GTV", "CTV", "ITV", "PTV")

# TG-263 would also admit PTV70 as target number 70 and PTV-70 as a 70 mm crop. Clinics mean a dose by both.
_TARGET_PATTERN = re.compile(
    rf"""(?P<target_type>PTV!|{"|".join(TARGET_TYPES)})
    (?P<classifier>par|vas|sb|[npv])?
    (?P<number>[01]?\d)??
    (?:_?(?P<imaging>(?:(?:CT|PT|MR|SP)\d\d??)+))?
    (?:_?(?P<structure>[A-Z]\w*?))??
    (?:_?(?P<dose>(?:High|Mid(?:\d\d)?|Low|[1-9]\d{{2,4}}|\d{{1,3}}(?:[.p]\d\d?)?Gy)(?:x\d\d?)?))?
    (?P<crop>-[01]\d)?
    (?:\^(?P<custom_text>.+))?""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class TargetName:
    """The parts of a target's name, in the order in which they are written."""

    target_type: str
    classifier: str = ""
    number: str = ""
    imaging: str = ""
    structure: str = ""
    dose: str = ""
    crop: str = ""
    custom_text: str = ""

    def format_name(self) -> str:
        """Return the name, without as many underscores from the left as it takes to fit `MAX_LENGTH`.

        >>> TargetName("PTV", "p", "2", structure="Liver", dose="2000x3").format_name()
        'PTVp2Liver2000x3'
        """
        parts = [self.target_type + self.classifier + self.number, self.imaging, self.structure, self.dose]
        suffix = self.crop + (f"^{self.custom_text}" if self.custom_text else "")
        parts = list(filter(None, parts))
        excess = max(len("_".join(parts) + suffix) - MAX_LENGTH, 0)
        return "_".join(["".join(parts[: excess + 1]), *parts[excess + 1 :]]) + suffix


def parse_target_name(name: str) -> TargetName | None:
    """Return the parts of `name` if it follows the target grammar exactly, whatever its length, or else None.

    >>> parse_target_name("CTVn1_A_Aorta").structure, parse_target_name("PTV_banana")
    ('A_Aorta', None)
    """
    if not (match := _TARGET_PATTERN.fullmatch(name)):
        return None
    target = TargetName(**match.groupdict(""))
    if target.structure and target.structure not in ROOTS and target.structure not in FMA_IDS:
        return None
    return target if len(name) > MAX_LENGTH or target.format_name() == name else None

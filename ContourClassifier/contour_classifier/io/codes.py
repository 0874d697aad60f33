"""How the codes, descriptions and interpreted type of a structure follow its new name, in any format."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from ..anatomy.organs import ORGAN_TABLE
from ..naming import NameDescription, describe_name, find_name_by_fma_id

CORRECTED_NOTICE = "Codes, descriptions or types that contradicted a new name were corrected or removed."
ADDED_NOTICE = "Missing codes or types were added for the new names."


@dataclass(frozen=True)
class Code:
    """A coded concept, as in a DICOM code sequence item."""

    scheme: str
    value: str
    meaning: str


@dataclass(frozen=True)
class Coding:
    """The `code` of a structure, if it has one, and its `modifiers`, such as the laterality."""

    code: Code | None = None
    modifiers: tuple[Code, ...] = ()


ANATOMICAL_STRUCTURE = Code("SCT", "123037004", "Anatomical Structure")
TISSUE = Code("SCT", "85756007", "Tissue")
SIDE_CODES = {"L": Code("SCT", "7771000", "Left"), "R": Code("SCT", "24028007", "Right")}

_SIDES_BY_VALUE = {"7771000": "L", "G-A101": "L", "24028007": "R", "G-A100": "R"}
# Tissue, Organ and Anatomical Structure in SCT and SRT: the defaults of segmentation tools, which name no anatomy.
_GENERIC_VALUES = {"85756007", "T-D0050", "113343008", "T-D0060", "123037004", "T-D000A", "91723000", "T-D0005"}
_ROOTS_BY_SNOMED_CODE = {organ.snomed_code: organ.root for organ in ORGAN_TABLE.values()}
_TARGET_TYPES = {"GTV", "CTV", "PTV"}
_SIDE_WORD = re.compile(r"(?<![a-z])(left|right)(?![a-z])", re.IGNORECASE)


def create_fma_coding(name: str) -> Coding:
    """Return the FMA code of `name`, which includes the side; an empty coding if none is known."""
    description = describe_name(name)
    return Coding(Code("FMA", description.fma_id, description.standard_name or name) if description.fma_id else None)


def create_segment_coding(name: str) -> Coding:
    """Return the SNOMED CT code and side of `name` if it is in the organ table, or else its FMA code.

    >>> coding = create_segment_coding("Parotid_L")
    >>> coding.code.meaning, coding.modifiers[0].meaning
    ('Parotid gland', 'Left')
    """
    if organ := ORGAN_TABLE.get(describe_name(name).standard_name or ""):
        return Coding(
            Code("SCT", organ.snomed_code, organ.snomed_meaning), (SIDE_CODES[organ.side],) if organ.side else ()
        )
    return create_fma_coding(name)


class NameChange:
    """The rename of one structure from `old_name` to `new_name`. `notices` collects what the methods changed."""

    def __init__(self, old_name: str, new_name: str) -> None:
        self.old_name, self.new_name = old_name, new_name
        self.notices: set[str] = set()

    @cached_property
    def _old(self) -> NameDescription:
        return describe_name(self.old_name)

    @cached_property
    def _new(self) -> NameDescription:
        return describe_name(self.new_name)

    def update_coding(self, coding: Coding, preferred: Coding) -> Coding:
        """Return `coding` with a corrected side, or `preferred` if its code is missing, generic or contradictory."""
        if coding.code is None or coding.code.value in _GENERIC_VALUES:
            corrected = self._update_modifiers(coding)
            if preferred.code:
                self.notices.add(ADDED_NOTICE)
            return preferred if preferred.code else corrected
        if self._is_code_contradicted(coding.code, any(map(_get_code_side, coding.modifiers))):
            self.notices.add(CORRECTED_NOTICE)
            return preferred
        if (
            not coding.modifiers
            and preferred.code
            and preferred.code.value == coding.code.value
            and preferred.modifiers
        ):
            self.notices.add(ADDED_NOTICE)
            return replace(coding, modifiers=preferred.modifiers)
        return self._update_modifiers(coding)

    def update_region(self, coding: Coding) -> Coding:
        """Return the anatomic region `coding` with a corrected side. A region may be wider than the structure."""
        if coding.code:
            stated = _describe_code(coding.code)
            is_old_anatomy = self._is_anatomy_changed() and stated.root == self._old.root
            if is_old_anatomy or (self._new.side and self._is_side_contradicted(stated.side)):
                self.notices.add(CORRECTED_NOTICE)
                return Coding()
        return self._update_modifiers(coding)

    def update_text(self, text: str, max_length: int) -> str:
        """Return the description `text`: the new name if it repeats the old one, and "" if it contradicts the new."""
        if not text:
            return text
        if text.casefold() in (self.old_name.casefold(), self.old_name[:max_length].strip().casefold()):
            return self.new_name[:max_length]
        is_side_changed = self._is_side_contradicted(self._old.side)
        if not (is_side_changed or self._is_anatomy_changed() or not self._old.root):
            return text  # The new name respells the old one, so the text is as true as it was.
        stated = describe_name(text)
        is_other_anatomy = stated.root and stated.root != self._new.root and stated.root == self._old.root
        is_other_name = stated.standard_name and stated.root and self._new.root not in ("", stated.root)
        if is_other_anatomy or is_other_name or self._is_side_contradicted(stated.side or _find_side_word(text)):
            self.notices.add(CORRECTED_NOTICE)
            return ""
        return text

    def update_interpreted_type(self, interpreted_type: str) -> str:
        """Return the RT ROI Interpreted Type: the new name's if `interpreted_type` is blank or contradicts it."""
        expected = self._new.interpreted_type
        if expected and not interpreted_type:
            self.notices.add(ADDED_NOTICE)
            return expected
        # Only a type that followed the old name is stale; clinics type an organ as a target when they treat it.
        is_stale = interpreted_type == self._old.interpreted_type or {expected, interpreted_type} <= _TARGET_TYPES
        if is_stale and expected != interpreted_type and {expected, interpreted_type} <= {*_TARGET_TYPES, "ORGAN"}:
            self.notices.add(CORRECTED_NOTICE)
            return expected
        return interpreted_type

    def _update_modifiers(self, coding: Coding) -> Coding:
        kept = tuple(code for code in coding.modifiers if not self._is_side_contradicted(_get_code_side(code)))
        if kept == coding.modifiers:
            return coding
        self.notices.add(CORRECTED_NOTICE)
        return replace(coding, modifiers=kept + ((SIDE_CODES[self._new.side],) if self._new.side else ()))

    def _is_code_contradicted(self, code: Code, has_side_modifier: bool) -> bool:
        stated, new = _describe_code(code), self._new
        if self._is_side_contradicted(stated.side):
            return True
        if stated.interpreted_type in _TARGET_TYPES:
            return new.interpreted_type in {*_TARGET_TYPES, "ORGAN"} - {stated.interpreted_type}
        if stated.root and new.root:
            is_bilateral = bool(stated.fma_id) and not stated.side and stated.standard_name != stated.root
            return stated.root != new.root or (is_bilateral and bool(new.side))
        if stated.root:
            return stated.root == self._old.root
        # A code that cannot be interpreted is taken to mean what the old name meant.
        return self._is_anatomy_changed() or (self._is_side_contradicted(self._old.side) and not has_side_modifier)

    def _is_side_contradicted(self, side: str) -> bool:
        """Return whether the new name has the other side, or is a midline or bilateral structure."""
        return bool(side and side != self._new.side and (self._new.side or self._new.fma_id))

    def _is_anatomy_changed(self) -> bool:
        return bool(self._old.root and self._old.root != self._new.root)


def _describe_code(code: Code) -> NameDescription:
    name = find_name_by_fma_id(code.value) if code.scheme == "FMA" else None
    root = _ROOTS_BY_SNOMED_CODE.get(code.value) if code.scheme == "SCT" else None
    description = describe_name(name or root or code.meaning.removesuffix(", NOS"))
    if not (description.root or description.interpreted_type):
        description = describe_name(code.value) if code.value[:1].isalpha() else description
    return replace(description, side=description.side or _get_code_side(code))


def _get_code_side(code: Code) -> str:
    return _SIDES_BY_VALUE.get(code.value) or _find_side_word(code.meaning)


def _find_side_word(text: str) -> str:
    sides = {word[0].upper() for word in _SIDE_WORD.findall(text)}
    return sides.pop() if len(sides) == 1 else ""

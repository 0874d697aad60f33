"""Applying a `NameChange` to the code sequences and descriptions of a DICOM item."""

from pydicom.dataset import Dataset

from ..codes import ANATOMICAL_STRUCTURE, TISSUE, Code, Coding, NameChange
from .elements import create_item, get_items, get_max_length, get_text, set_text

TYPE_MODIFIER_KEYWORD = "SegmentedPropertyTypeModifierCodeSequence"

_CATEGORY_KEYWORD = "SegmentedPropertyCategoryCodeSequence"
_REGION_MODIFIER_KEYWORDS = {
    "AnatomicRegionSequence": "AnatomicRegionModifierSequence",
    "PrimaryAnatomicStructureSequence": "PrimaryAnatomicStructureModifierSequence",
    "AdditionalRTROIIdentificationCodeSequence": TYPE_MODIFIER_KEYWORD,
}


def create_code_item(code: Code) -> Dataset:
    """Return `code` as an item of a code sequence."""
    return create_item(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)


def update_codes(item: Dataset, keyword: str, change: NameChange, preferred: Coding, is_required: bool) -> None:
    """Make the code sequence `keyword` of `item`, with its category and anatomic regions, agree with `change`.

    A missing or contradictory code becomes `preferred`. If that is empty, the code is removed or, if it `is_required`,
    becomes Tissue.
    """
    old_items = list(get_items(item, keyword))
    new_items, is_replaced = [], False
    for code_item in old_items or [Dataset()]:
        coding = _read_coding(code_item, TYPE_MODIFIER_KEYWORD)
        updated = change.update_coding(coding, preferred)
        if updated.code is None and is_required:
            updated = Coding(TISSUE)
        is_replaced |= updated.code != coding.code
        new_items += _write_coding(code_item, TYPE_MODIFIER_KEYWORD, coding, updated)
    _set_items(item, keyword, new_items)
    if is_replaced and (is_required or _CATEGORY_KEYWORD in item):
        category = ANATOMICAL_STRUCTURE if preferred.code else TISSUE
        _set_items(item, _CATEGORY_KEYWORD, [create_code_item(category)] if new_items else [])

    if TYPE_MODIFIER_KEYWORD in item:  # dcmqi and older editions of the standard put it beside the code
        coding = Coding(None, _read_coding(item, TYPE_MODIFIER_KEYWORD).modifiers)
        _write_coding(item, TYPE_MODIFIER_KEYWORD, coding, change.update_region(coding))
    for region_keyword, modifier_keyword in _REGION_MODIFIER_KEYWORDS.items():
        regions = []
        for code_item in get_items(item, region_keyword):
            coding = _read_coding(code_item, modifier_keyword)
            regions += _write_coding(code_item, modifier_keyword, coding, change.update_region(coding))
        _set_items(item, region_keyword, regions)


def update_description(item: Dataset, keyword: str, change: NameChange) -> None:
    """Make the text element `keyword` of `item` agree with `change`."""
    text = get_text(item, keyword)
    if (updated := change.update_text(text, get_max_length(keyword))) != text:
        set_text(item, keyword, updated)


def _read_code(item: Dataset) -> Code:
    value = get_text(item, "CodeValue") or get_text(item, "LongCodeValue") or get_text(item, "URNCodeValue")
    return Code(get_text(item, "CodingSchemeDesignator"), value, get_text(item, "CodeMeaning"))


def _read_coding(item: Dataset, modifier_keyword: str) -> Coding:
    code = _read_code(item)
    return Coding(code if code.value else None, tuple(map(_read_code, get_items(item, modifier_keyword))))


def _write_coding(item: Dataset, modifier_keyword: str, old: Coding, new: Coding) -> list[Dataset]:
    """Return the items that replace `item`, which holds `old`. Unchanged codes keep their items."""
    modifier_items = dict(zip(old.modifiers, get_items(item, modifier_keyword), strict=True))
    if new.code != old.code:
        item = create_code_item(new.code) if new.code else Dataset()
    if new != old:
        _set_items(
            item, modifier_keyword, [modifier_items.get(code) or create_code_item(code) for code in new.modifiers]
        )
    return [item] if item else []


def _set_items(item: Dataset, keyword: str, items: list[Dataset]) -> None:
    if items:
        setattr(item, keyword, items)
    elif get_items(item, keyword):
        del item[keyword]

"""Slicer's terminology entry of a segment, as stored in its `TerminologyEntry` tag."""

from .codes import ANATOMICAL_STRUCTURE, TISSUE, Code, Coding, NameChange, create_segment_coding

TERMINOLOGY_CONTEXT = "Segmentation category and type - ContourClassifier"

_GENERAL_CONTEXT = "Segmentation category and type - 3D Slicer General Anatomy list"
_NO_REGION = ["Anatomic codes - DICOM master list", "^^", "^^"]
_FIELD_COUNT = 7  # context, category, type, type modifier, region context, region, region modifier


def create_terminology_entry(name: str) -> str | None:
    """Return the entry for the structure `name`, or None if no code is known for it.

    >>> create_terminology_entry("Parotid_L").split("~")[2:4]
    ['SCT^45289007^Parotid gland', 'SCT^7771000^Left']
    """
    coding = create_segment_coding(name)
    return "~".join(_format_type_fields(coding) + _NO_REGION) if coding.code else None


def update_terminology_entry(entry: str, name: str, old_name: str = "") -> str:
    """Return `entry`, which may be empty, with its codes made to agree with the rename of `old_name` to `name`."""
    return apply_name_change(entry, NameChange(old_name, name))


def apply_name_change(entry: str, change: NameChange) -> str:
    """Return `entry`, which may be empty, with its codes made to agree with `change`."""
    fields = entry.split("~")
    if len(fields) != _FIELD_COUNT:
        fields = ["", "^^", "^^", "^^", *_NO_REGION]
    coding, region = _parse_coding(fields[2], fields[3]), _parse_coding(fields[5], fields[6])
    new_coding = change.update_coding(coding, create_segment_coding(change.new_name))
    new_region = change.update_region(region)
    if (new_coding, new_region) == (coding, region):
        return entry
    if new_coding.code != coding.code:
        fields[:4] = _format_type_fields(new_coding)
    else:
        fields[2:4] = _format_coding(new_coding)
    fields[5:] = _format_coding(new_region)
    return "~".join(fields)


def _format_type_fields(coding: Coding) -> list[str]:
    if coding.code is None:
        return [_GENERAL_CONTEXT, _format_code(TISSUE), *_format_coding(Coding(TISSUE))]
    return [TERMINOLOGY_CONTEXT, _format_code(ANATOMICAL_STRUCTURE), *_format_coding(coding)]


def _parse_coding(code_field: str, modifier_field: str) -> Coding:
    code, modifier = (Code(*(field.split("^", 2) + ["", ""])[:3]) for field in (code_field, modifier_field))
    return Coding(code if code.value else None, (modifier,) if modifier.value else ())


def _format_coding(coding: Coding) -> list[str]:
    return [_format_code(coding.code), _format_code(coding.modifiers[-1] if coding.modifiers else None)]


def _format_code(code: Code | None) -> str:
    return f"{code.scheme}^{code.value}^{code.meaning}" if code else "^^"

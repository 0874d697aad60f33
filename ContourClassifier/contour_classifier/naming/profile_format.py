"""The file format of a naming profile: a table in CSV or .xlsx."""

import re
from collections import defaultdict
from os import PathLike
from pathlib import Path

from ..anatomy.organs import ORGAN_TABLE
from ..errors import InputError
from ..tables import read_table, write_table
from .grammar import is_standard_name
from .nomenclature import FMA_IDS, PAIRED_ROOTS
from .profile import KEEP, Profile, get_spelling_key, is_side_swap
from .reading import read_name

FORMAT_VERSION = 2
"""Version 2 adds `KEEP` as a standard name. A profile without it is written as version 1."""
MAX_PROFILE_BYTES = 5_000_000
COLUMNS = ("standard_name", "synonyms", "output_name", "format_version")

# What every output format can hold: printable ASCII without DICOM's backslash, 64 characters at most.
_OUTPUT_NAME = re.compile(r"[ -\[\]-~]{1,64}")
_SYNONYM_SEPARATOR = re.compile(r"[|;\n]|,(?!\d)")


def as_profile(source: str | PathLike[str] | Profile | None) -> Profile:
    """Return `source` if it is a profile, the profile in the file `source`, or an empty profile for None."""
    if isinstance(source, Profile):
        return source
    return read_profile(Path(source)) if source else Profile()


def read_profile(path: Path) -> Profile:
    """Read a profile.

    Args:
        path: A CSV or .xlsx table with the column `standard_name`, and `synonyms`, `output_name` or both.

    Raises:
        InputError: If a row is invalid or contradicts another. Rows without effect are listed in `Profile.notices`.

    >>> _ = Path("clinic.csv").write_text("standard_name,synonyms\\nBody,SKIN|Huls\\n")
    >>> read_profile(Path("clinic.csv")).read("Skin").root
    'Body'
    """
    table = read_table(path, COLUMNS[:1], COLUMNS[1:], MAX_PROFILE_BYTES, aliases={"synonym": "synonyms"})
    profile = Profile()
    notices = [f'The column "{heading}" of {path.name} is ignored.' for heading in table.ignored_headings]
    for row in table.rows:
        cells = {column: row[column] for column in COLUMNS}
        try:
            cause = _add_row(profile, cells)
        except InputError as error:
            raise InputError(f"Line {row.line} of {path.name}: {error}") from None
        notices += [f"Line {row.line} of {path.name} has no effect: {cause}."] if cause else []
    if table.rows and not profile.synonyms:
        raise InputError(f"{path.name} has nothing in a synonyms or an output_name column.")
    return Profile(profile.synonyms, profile.outputs, profile.spellings, tuple(notices))


def _add_row(profile: Profile, cells: dict[str, str]) -> str | None:
    """Add a row to `profile`, and return why it has no effect if that is so."""
    if not re.fullmatch(rf"([1-{FORMAT_VERSION}]([.,]0)?)?", cells["format_version"]):
        raise InputError(f"this release reads profiles up to format version {FORMAT_VERSION}.")
    standard_name, output_name = _parse_standard_name(cells["standard_name"]), cells["output_name"]
    is_new_output = output_name not in ("", profile.get_output_name(standard_name))
    if output_name:
        _add_output_name(profile, standard_name, output_name)
    spellings = [text.strip() for text in _SYNONYM_SEPARATOR.split(cells["synonyms"]) if get_spelling_key(text)]
    new_spellings = [text for text in spellings if get_spelling_key(text) not in profile.synonyms]
    for spelling in filter(None, [output_name, *spellings]):
        key = get_spelling_key(spelling)
        meaning = profile.synonyms.setdefault(key, standard_name)
        if meaning != standard_name:
            raise InputError(f'"{spelling}" cannot mean both {meaning} and {standard_name}.')
        if is_side_swap(spelling, standard_name):
            raise InputError(f'"{spelling}" cannot mean both {read_name(spelling).anatomy_name} and {standard_name}.')
        profile.spellings.setdefault(key, spelling)
    if is_new_output or not all(_is_built_in(spelling, standard_name) for spelling in new_spellings):
        return None
    if new_spellings:
        # `write_profile` states the version, and saves each accepted spelling, whether it is built in or not.
        return None if cells["format_version"] else f"its synonyms are read as {standard_name} without a profile"
    return "it repeats an earlier row" if spellings else "it gives neither a synonym nor another output name"


def _is_built_in(spelling: str, standard_name: str) -> bool:
    """For an organ that geometry knows, any other synonym has an effect: it is applied to an atypical contour too."""
    parsed = read_name(spelling)
    is_plain = parsed.is_plain and not parsed.alternatives and parsed.anatomy_name == standard_name
    return spelling == standard_name or (is_plain and standard_name in FMA_IDS.keys() - ORGAN_TABLE.keys())


def _add_output_name(profile: Profile, standard_name: str, output_name: str) -> None:
    if not _OUTPUT_NAME.fullmatch(output_name):
        raise InputError("an output name has at most 64 characters, no accents and no backslash.")
    if standard_name == KEEP:
        raise InputError(f"a row with the standard name {KEEP} takes no output name.")
    if standard_name in PAIRED_ROOTS and standard_name not in FMA_IDS:
        raise InputError(f"give {standard_name}_L and {standard_name}_R an output name each.")
    if profile.outputs.setdefault(standard_name, output_name) != output_name:
        raise InputError(f"{standard_name} already has the output name {profile.outputs[standard_name]}.")


def _parse_standard_name(text: str) -> str:
    if text.casefold() == KEEP:
        return KEEP
    if is_standard_name(text):
        return text
    parsed = read_name(text)
    if parsed.is_plain:
        return parsed.anatomy_name
    # Version 1 admits names such as PTV_boost, which are written in their TG-263 form.
    if re.fullmatch(r"[\w^~+\-=!./]+", text) and (parsed.form or parsed.root):
        return text
    raise InputError(f'"{text}" is not a TG-263 name that ContourClassifier knows.')


def format_profile_rows(profile: Profile) -> list[list[str]]:
    """Return the table from which `read_profile` restores `profile`, with `COLUMNS` as its first row."""
    spellings_by_name: dict[str, list[str]] = defaultdict(list)
    for key, standard_name in profile.synonyms.items():
        spelling = _SYNONYM_SEPARATOR.sub(" ", profile.spellings.get(key, key))
        spellings_by_name[standard_name] += [spelling] if spelling != profile.outputs.get(standard_name) else []
    version = str(FORMAT_VERSION if KEEP in spellings_by_name else 1)
    return [list(COLUMNS)] + [
        [name, "|".join(spellings_by_name[name]), profile.outputs.get(name, ""), version]
        for name in sorted(spellings_by_name.keys() | profile.outputs.keys())
    ]


def write_profile(profile: Profile, path: Path) -> None:
    """Write `profile` as a table. The write is not atomic.

    Args:
        profile: The profile to save.
        path: A .csv or .xlsx file.

    >>> write_profile(Profile().add_synonyms({"Huls": "Body"}), Path("clinic.csv"))
    >>> read_profile(Path("clinic.csv")).read("HULS").root
    'Body'
    """
    header, *rows = format_profile_rows(profile)
    write_table(path, header, (dict(zip(header, row, strict=True)) for row in rows))

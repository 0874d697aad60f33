"""Name-based evidence: the TG-263 table and grammar, the parser of clinic names, and the proposal rules."""

from .codes import NameDescription, describe_name, find_name_by_fma_id
from .collisions import resolve_name_collisions
from .compliance import check_typed_name, find_broken_rule, find_conflict, standardize_name
from .evidence import ContourEvidence
from .grammar import validate
from .nomenclature import STANDARD_NAMES
from .parsed_name import ParsedName
from .profile import Profile, get_spelling_key
from .profile_format import as_profile, format_profile_rows, read_profile, write_profile
from .reading import read_name
from .redaction import REDACTED, redact_name

__all__ = [
    "REDACTED",
    "STANDARD_NAMES",
    "ContourEvidence",
    "NameDescription",
    "ParsedName",
    "Profile",
    "as_profile",
    "check_typed_name",
    "describe_name",
    "find_broken_rule",
    "find_conflict",
    "find_name_by_fma_id",
    "format_profile_rows",
    "get_spelling_key",
    "read_name",
    "read_profile",
    "redact_name",
    "resolve_name_collisions",
    "standardize_name",
    "validate",
    "write_profile",
]

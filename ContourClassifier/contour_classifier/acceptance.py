"""The `accept` argument of `rename`: which reviews to apply, and under which names."""

from collections.abc import Collection, Container, Iterator, Mapping

from .errors import InputError
from .naming import check_typed_name
from .result import Result

ACCEPT_ALL = "all"


def resolve_decisions(accept: Collection[str] | Mapping[str, str | None], result: Result) -> dict[str, str | None]:
    """Return id → the checked name, or None for the proposal."""
    entries = {entry.id: entry for entry in result}
    if isinstance(accept, Mapping):
        pairs = [(str(id_), name) for id_, name in accept.items()]
    else:
        texts = [accept] if isinstance(accept, str | int) else accept
        pairs = [pair for text in texts for pair in _parse_items(str(text), entries)]

    decisions: dict[str, str | None] = {}
    accepts_all = False
    for id_, typed_name in pairs:
        if id_.casefold() == ACCEPT_ALL and id_ not in entries and typed_name is None:
            accepts_all = True
            continue
        if id_ not in entries:
            raise InputError(f"No structure has the id {id_!r}.")
        if typed_name is None and not entries[id_].proposed_name:
            raise InputError(f"There is no proposal to accept for the id {id_!r}; give it a name with ID=NAME.")
        if typed_name is not None and typed_name != entries[id_].name:
            typed_name = check_typed_name(typed_name, result.profile)
        if decisions.setdefault(id_, typed_name) != typed_name:
            raise InputError(f"The id {id_!r} is accepted twice, with different names.")
    return dict.fromkeys(result.get_reviews_without_conflict() if accepts_all else ()) | decisions


def _parse_items(text: str, ids: Container[str]) -> Iterator[tuple[str, str | None]]:
    """Yield the id and the typed name, if any, of each comma-separated item."""
    # The id of a mask file is its name, which may contain a comma or an equals sign.
    is_single = text in ids or text.rpartition("=")[0] in ids
    for item in [text] if is_single else filter(None, map(str.strip, text.split(","))):
        id_, equals_sign, name = item.rpartition("=")
        is_typed = equals_sign and item not in ids
        yield (id_ if id_ in ids else id_.strip(), name) if is_typed else (item, None)

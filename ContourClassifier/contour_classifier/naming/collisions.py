"""Keeping names unique, ignoring case."""

from collections.abc import Container, Mapping
from itertools import count

from .grammar import add_custom_text


def get_collision_key(name: str) -> str:
    """Return what two names share if a planning system takes them for one."""
    return name.strip().casefold()


def find_unused_name(name: str, used_keys: Container[str]) -> str:
    """Return `name`, or the first of `name^2`, `name^3`... whose collision key is not in `used_keys`."""
    if get_collision_key(name) not in used_keys:
        return name
    numbered = (add_custom_text(name, str(number)) for number in count(2))
    return next(candidate for candidate in numbered if get_collision_key(candidate) not in used_keys)


def resolve_name_collisions(names: Mapping[str, str], accepted: Mapping[str, str]) -> dict[str, str]:
    """Return the `accepted` renames that change something, numbered where a name would be in use twice.

    Args:
        names: Id → current name, for every structure of the set.
        accepted: Id → new name.

    Half of a swap gives the correct side and no collision:

    >>> resolve_name_collisions({"1": "Lens_L", "2": "Lens_R"}, {"1": "Lens_R"})
    {'1': 'Lens_R^2'}
    """
    changes = {id_: name for id_, name in accepted.items() if name != names[id_]}
    used_keys = {get_collision_key(name) for id_, name in names.items() if id_ not in changes}
    for id_, name in changes.items():
        changes[id_] = find_unused_name(name, used_keys)
        used_keys.add(get_collision_key(changes[id_]))
    return changes

"""A gland model directory: one locator, a coarse ensemble for each gland type, and the refiners."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..runtime import compute_checksum, map_in_threads, open_network
from .config import ModelConfig
from .gland_types import GLAND_TYPES, GlandType
from .metadata import METADATA_FILE_NAME, migrate_metadata, parse_config

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "weights" / "glands"

Network = Callable[[np.ndarray], np.ndarray]
"""An image, (z, y, x) or (channels, z, y, x) → an array (outputs, z, y, x)."""


@dataclass(frozen=True)
class GlandModel:
    config: ModelConfig
    locator: Network
    """Returns a heatmap for each of `GLANDS`."""
    members: dict[GlandType, tuple[Network, ...]]
    """The coarse ensembles. Each member returns a probability."""
    refiners: tuple[Network, ...] = ()
    """See `refinement.py`."""

    @property
    def member_count(self) -> int:
        return min(map(len, self.members.values()))

    def select_members(self, count: int) -> "GlandModel":
        """The model with only the first `count` members of each ensemble."""
        members = {gland_type: ensemble[:count] for gland_type, ensemble in self.members.items()}
        return replace(self, members=members, refiners=self.refiners[:count])


def load_model(directory: str | PathLike[str] | None = None) -> GlandModel:
    """The model that `train glands` wrote to `directory`, or the bundled one. Opened models are cached."""
    path = _find_metadata(directory)
    return _open_model(path.parent, path.read_bytes())


def compute_model_checksum(directory: str | PathLike[str] | None = None) -> str:
    """A checksum that changes with any network or threshold of the model in `directory`, or of the bundled one."""
    return compute_checksum(_find_metadata(directory).read_bytes())


def load_network(path: Path, sha256: str) -> Network:
    session = open_network(path, sha256)
    return lambda image: session.run(None, {"image": image.reshape(1, -1, *image.shape[-3:])})[0][0]


def _find_metadata(directory: str | PathLike[str] | None) -> Path:
    path = Path(directory or BUNDLED_DIRECTORY).resolve() / METADATA_FILE_NAME
    if not path.is_file():
        raise InputError(f"{path.parent} holds no gland model: {METADATA_FILE_NAME} is missing.")
    return path


@lru_cache(maxsize=2)
def _open_model(directory: Path, metadata_json: bytes) -> GlandModel:
    def load_networks(entries: list[dict[str, str]]) -> tuple[Network, ...]:
        return tuple(map_in_threads(lambda entry: load_network(directory / entry["file"], entry["sha256"]), entries))

    try:
        metadata = migrate_metadata(json.loads(metadata_json))
        return GlandModel(
            parse_config(metadata),
            load_networks([metadata["locator"]])[0],
            {gland_type: load_networks(metadata["members"][gland_type.root]) for gland_type in GLAND_TYPES},
            load_networks(metadata["refiners"]),
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The gland model's {METADATA_FILE_NAME} is damaged.") from error

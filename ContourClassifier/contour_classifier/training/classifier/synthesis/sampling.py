"""Random selection."""

from collections.abc import Sequence

import numpy as np

# A trunk has dozens of these, which would otherwise crowd out all other names.
_SERIAL_STRUCTURES = ("Rib", "VB_")


def select_item[Item](items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def select_names(names: Sequence[str], count: int, preferred: tuple[str, ...], rng: np.random.Generator) -> list[str]:
    """Return up to `count` distinct `names`. Those with a prefix in `preferred` are five times as probable."""
    weights = [5.0 if n.startswith(preferred) else 0.4 if n.startswith(_SERIAL_STRUCTURES) else 1.0 for n in names]
    return [names[index] for index in np.argsort(rng.exponential(size=len(names)) / weights)[:count]]


def sample_log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))

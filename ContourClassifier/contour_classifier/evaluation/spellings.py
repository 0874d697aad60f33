"""Trials with names: the organs carry clinic spellings, either their own or each other's."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..anatomy.organs import ORGAN_TABLE, swap_side
from ..classifier.prediction import OrganPrediction
from ..tables import read_table
from .labeled_set import LabeledSet

SPELLINGS_FILE_NAME = "names.csv"
_SIDE_PREFIXES = {"L": "Lt ", "R": "Rt ", None: ""}

Spellings = Mapping[str, Sequence[str]]


def load_spellings(data_directory: Path) -> Spellings:
    """Return organ → spellings other than its TG-263 name.

    Each organ has its anatomical term, such as "Lt kidney", and its rows of `names.csv` if that file exists.
    """
    spellings = {name: [_SIDE_PREFIXES[o.side] + o.snomed_meaning.lower()] for name, o in ORGAN_TABLE.items()}
    spellings["Body"] = ["BODY"]
    if (path := data_directory / SPELLINGS_FILE_NAME).is_file():
        for row in read_table(path, ["name", "expected"]).rows:
            if row["expected"] in spellings and row["name"] != row["expected"]:
                spellings[row["expected"]].append(row["name"])
    return spellings


def evaluate_correct_names(
    labeled: LabeledSet, predictions: Sequence[OrganPrediction], spellings: Spellings, rng: np.random.Generator
) -> Iterator[bool]:
    """For each organ under a spelling of its own name, yield whether it is renamed correctly without review."""
    entries = labeled.propose_names(_sample_names(labeled, spellings, rng), predictions)
    for entry, organ in zip(entries, labeled.true_organs, strict=True):
        if organ:
            yield (entry.status, entry.proposed_name) == ("rename", organ)


def evaluate_exchanged_names(
    labeled: LabeledSet, predictions: Sequence[OrganPrediction], spellings: Spellings, rng: np.random.Generator
) -> Iterator[bool]:
    """Exchange the names of one pair of organs at a time, and yield whether each of the two is a conflict.

    The pairs are the two sides of each paired organ, and a random pairing of all organs.
    """
    indices = {organ: index for index, organ in enumerate(labeled.true_organs) if organ}
    pairs = [
        (index, indices[swap_side(o)]) for o, index in indices.items() if o[-2:] == "_L" and swap_side(o) in indices
    ]
    shuffled = rng.permutation(list(indices.values())).tolist()
    for first, second in (*pairs, *zip(shuffled[::2], shuffled[1::2], strict=False)):
        names = _sample_names(labeled, spellings, rng)
        names[first], names[second] = names[second], names[first]
        entries = labeled.propose_names(names, predictions)
        yield from (entries[index].conflict for index in (first, second))


def _sample_names(labeled: LabeledSet, spellings: Spellings, rng: np.random.Generator) -> list[str]:
    return [
        str(rng.choice(spellings[organ])) if organ else structure.name
        for structure, organ in zip(labeled.structures, labeled.true_organs, strict=True)
    ]

"""Structure sets as planning systems exported them, each in a directory with `RS.dcm` and `expected.json`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..anatomy.organs import ORGAN_TABLE
from ..api import classify
from ..classifier.model import load_model
from ..geometry import StructureSet
from ..result import create_structure_results
from .scores import Outcome, Proportion, create_outcomes, score_outcomes


@dataclass(frozen=True)
class ExportedSetScores:
    set_count: int
    accuracy: Proportion
    """Of the ROIs that are one of the model's organs."""
    per_organ: dict[str, Proportion]
    wrong_renames: Proportion
    """Of all scored ROIs, with their names as exported."""
    wrong_renames_without_names: Proportion


def evaluate_exported_sets(data_directory: Path, model_directory: Path | None) -> ExportedSetScores:
    """Score the sets in `rtstruct/` of `data_directory` and of its collections."""
    paths = sorted(
        [*data_directory.glob("rtstruct/*/expected.json"), *data_directory.glob("*/rtstruct/*/expected.json")]
    )
    pairs = [pair for path in paths for pair in _classify_exported_set(path, model_directory)]
    classes = load_model(model_directory).classes
    scores = score_outcomes([named for named, _ in pairs if named.true_organ in classes])
    return ExportedSetScores(
        len(paths),
        scores.accuracy,
        scores.per_organ,
        Proportion.from_flags(_is_wrong_rename(named) for named, _ in pairs),
        Proportion.from_flags(_is_wrong_rename(unnamed) for _, unnamed in pairs),
    )


def _classify_exported_set(expected_path: Path, model_directory: Path | None) -> Iterator[tuple[Outcome, Outcome]]:
    """Yield the outcome of each scored ROI with its name, and with all names and interpreted types hidden."""
    expected = json.loads(expected_path.read_bytes())
    true_names = expected["organs"] | expected.get("additional_organs", {})
    entries = classify(expected_path.with_name("RS.dcm"), model=model_directory).structures
    unnamed_entries = create_structure_results(
        StructureSet(tuple(replace(entry.structure, name="", interpreted_type="") for entry in entries)),
        {entry.id: entry.prediction for entry in entries if entry.prediction},
    )
    true_organs = [true_names.get(entry.name) for entry in entries]
    outcomes = (create_outcomes(results, true_organs) for results in (entries, unnamed_entries))
    for entry, named, unnamed in zip(entries, *outcomes, strict=True):
        if entry.name in true_names or entry.name not in expected["unscored"]:
            yield named, unnamed


def _is_wrong_rename(outcome: Outcome) -> bool:
    """An ROI without an expected name may get any name but an organ's: `ptv 70` may become `PTV_7000`."""
    if outcome.true_organ is None:
        return outcome.new_name in ORGAN_TABLE
    return outcome.new_name not in (None, outcome.true_organ)

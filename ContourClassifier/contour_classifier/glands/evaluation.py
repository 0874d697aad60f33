"""Dice from the CT alone, against the contours of labeled cases."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import SimpleITK as sitk

from ..cases import Case
from ..progress import Progress, ignore_progress
from ..runtime import map_in_threads
from ..tables import format_text_table
from . import grids
from .comparison import Comparison, compare
from .contours import ContouredScan, find_removed_glands, group_by_patient, read_contoured_scans
from .crop import create_centered_crop
from .gland_types import GLAND_TYPES, GLANDS
from .locate import locate_glands
from .metrics import compute_dice
from .model import GlandModel
from .oracle import compute_oracle_dice
from .result import Gland, GlandResult
from .segment import find_glands

STATUSES = ("found", "review", "not found")


@dataclass(frozen=True)
class Score:
    """One reference contour, or one gland that is known to have been removed."""

    case: Case
    gland: Gland
    comparison: Comparison | None
    """None for a removed gland."""
    variants: dict[str, float] = field(default_factory=dict)
    """Dice with another window, ensemble size or cutoff."""

    @property
    def dice(self) -> float:
        return self.comparison.overlap.dice if self.comparison and self.comparison.overlap else 0.0


def score_cases(
    cases: Sequence[Case],
    model: GlandModel,
    *,
    names: Collection[str] = GLANDS,
    compare_windows: bool = False,
    compare_ensembles: bool = False,
    progress: Progress = ignore_progress,
) -> list[Score]:
    """Score the glands `names` of each case with a CT. A gland that is not found scores 0.

    Masks are drawn on the CT's grid, and measured on the reference's.
    """
    removed = find_removed_glands(cases)

    def score_scan(scan: ContouredScan) -> Iterator[Score]:
        result = find_glands(scan.ct, model=model)
        alternatives = {}
        if compare_windows:
            fixed = find_glands(scan.ct, model=model, fixed_window=True)
            alternatives = {"Window: fixed": fixed.get_cropped_masks(), "Window: ours": result.get_cropped_masks()}
        if compare_ensembles:
            alternatives |= _segment_with_other_ensembles(scan.ct, model, result)
        for case, contours in scan.contours.items():
            for comparison in compare(result, {name: contours[name] for name in contours if name in names}):
                name = comparison.name
                dices = {
                    title: compute_dice(masks[name], contours[name]) if name in masks else 0.0
                    for title, masks in alternatives.items()
                }
                if compare_windows:
                    oracle_dice = _search_windows(scan.ct, name, model, contours[name])
                    dices["Window: oracle"] = max(oracle_dice, dices["Window: fixed"], dices["Window: ours"])
                yield Score(case, result[name], comparison, dices)
        first_case = next(iter(scan.contours))
        yield from (Score(first_case, result[name], None) for name in removed[first_case.patient] if name in names)

    def score_patient(patient_cases: Sequence[Case]) -> list[Score]:
        return [score for scan in read_contoured_scans(patient_cases) for score in score_scan(scan)]

    return [score for scores in map_in_threads(score_patient, group_by_patient(cases), progress) for score in scores]


def format_report(scores: Sequence[Score]) -> str:
    """A table with one column for each gland type."""
    rows = [["", *(gland_type.root for gland_type in GLAND_TYPES)]]

    def add_row(title: str, format_cell: Callable[[list[Score]], str], selected: Sequence[Score]) -> None:
        columns = [[score for score in selected if GLANDS[score.gland.name] is each] for each in GLAND_TYPES]
        if selected:
            rows.append([title, *(format_cell(column) if column else "-" for column in columns)])

    def format_mean(column: list[Score]) -> str:
        return f"{np.mean([score.dice for score in column]):.3f} (n = {len(column)})"

    def create_formatter(statistic: Callable, get_value: Callable[[Score], float]) -> Callable[[list[Score]], str]:
        return lambda column: f"{statistic(list(map(get_value, column))):.3f}"

    contoured = [score for score in scores if score.comparison]
    add_row("Patients", lambda column: str(len({score.case.patient for score in column})), contoured)
    add_row("Mean Dice", format_mean, contoured)
    add_row("Median Dice", create_formatter(np.median, attrgetter("dice")), contoured)
    for group in sorted({(score.case.collection, score.case.source) for score in contoured} - {("", "")}):
        selected = [score for score in contoured if (score.case.collection, score.case.source) == group]
        add_row(f"Mean Dice, {' '.join(group).strip()}", format_mean, selected)
    for status in STATUSES:
        add_row(f"Mean Dice, status {status}", format_mean, [s for s in contoured if s.gland.status == status])
    calibrated = [score for score in contoured if score.gland.predicted_dice is not None]
    add_row("Mean predicted Dice", create_formatter(np.mean, attrgetter("gland.predicted_dice")), calibrated)
    get_error = lambda score: abs(score.gland.predicted_dice - score.dice)  # noqa: E731
    add_row("Mean error of predicted Dice", create_formatter(np.mean, get_error), calibrated)
    measured = [score for score in contoured if score.comparison and score.comparison.overlap]
    for title, key in (("Median HD95, mm", "hd95_mm"), ("Median surface Dice", "surface_dice")):
        add_row(title, create_formatter(np.median, attrgetter(f"comparison.overlap.{key}")), measured)
    outliers = [score for score in contoured if score.comparison and score.comparison.outlier]
    add_row("References flagged as outliers", lambda column: str(len(column)), outliers)
    add_row(
        f"Removed: {' / '.join(STATUSES)}",
        lambda column: " / ".join(str(sum(s.gland.status == status for s in column)) for status in STATUSES),
        [score for score in scores if not score.comparison],
    )
    for title in contoured[0].variants if contoured else ():
        add_row(title, create_formatter(np.mean, lambda score: score.variants[title]), contoured)  # noqa: B023
    return format_text_table(rows)


def _search_windows(ct: sitk.Image, name: str, model: GlandModel, reference: sitk.Image) -> float:
    centers = locate_glands(grids.downsample_image(ct, model.config.locator.spacing_mm), model.locator, model.config)
    if name not in centers:
        return 0.0
    return compute_oracle_dice(ct, create_centered_crop(ct, name, centers[name], model), model, reference)


def _segment_with_other_ensembles(
    ct: sitk.Image, model: GlandModel, result: GlandResult
) -> dict[str, dict[str, sitk.Image]]:
    """Row title → masks, for smaller ensembles and for each cutoff."""
    masks = {
        f"Ensemble of {size}": find_glands(ct, model=model.select_members(size)).get_cropped_masks()
        for size in (1, 3, 5)
        if size < result.members
    }
    cutoffs = range(1, result.members + 1)
    return masks | {f"Cut-off {cutoff} of {result.members}": result.get_cropped_masks(cutoff) for cutoff in cutoffs}

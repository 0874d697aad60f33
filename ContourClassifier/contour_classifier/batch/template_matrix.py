"""Which of a template's structures each set of an archive has, with volumes and volume outliers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..template import Candidate, Template, TemplateMatch
from .report_input import SetView

OUTLIER_Z_SCORE = 3.5
"""The limit of the modified z-score of the log volume, as Iglewicz and Hoaglin recommend."""
MIN_LOG_DEVIATION = 0.1
"""A floor for the deviation, so that nearly equal volumes do not make an outlier of a 42% difference or less."""
MIN_SAMPLE_COUNT = 5

_MAD_TO_STANDARD_DEVIATION = 1.4826
_MIN_VOLUME_CC = 1e-3


class MatrixRow(NamedTuple):
    """One set. `matches` is empty if it could not be read, and `error` then gives the cause."""

    set_id: str
    path: str
    error: str
    matches: list[TemplateMatch]


class VolumeRange(NamedTuple):
    """The median volume of a required structure, and the limits outside which a volume is an outlier."""

    median_cc: float
    min_cc: float
    max_cc: float


class TemplateMatrix:
    """Accumulates a row for each set of a stream."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.rows: list[MatrixRow] = []
        self.numeric_columns = [f"{name} volume_cc" for name in template.names]
        name_columns = (column for pair in zip(template.names, self.numeric_columns, strict=True) for column in pair)
        self.columns = ["path", "is_complete", *name_columns, "volume_outliers", "error", "set"]

    def add_set(self, set_view: SetView) -> None:
        candidates = [
            Candidate(s.id, s.output_name, s.organ, s.has_output_conflict, s.volume_cc) for s in set_view.structures
        ]
        matches = self.template.match_candidates(candidates) if candidates or not set_view.error else []
        self.rows.append(MatrixRow(set_view.id, set_view.path, set_view.error, matches))

    def compute_volume_ranges(self) -> dict[str, VolumeRange]:
        """Return the range of each required name that is present in at least `MIN_SAMPLE_COUNT` sets."""
        ranges = {}
        for column in zip(*(row.matches for row in self.rows if row.matches), strict=True):
            volumes_cc = [match.volume_cc or 0.0 for match in column if match.status == "present"]
            if len(volumes_cc) >= MIN_SAMPLE_COUNT:
                log_volumes = np.log(np.maximum(volumes_cc, _MIN_VOLUME_CC))
                median = np.median(log_volumes)
                deviation = max(_MAD_TO_STANDARD_DEVIATION * np.median(abs(log_volumes - median)), MIN_LOG_DEVIATION)
                limits = np.exp(median + OUTLIER_Z_SCORE * deviation * np.array([0, -1, 1]))
                ranges[column[0].required_name] = VolumeRange(*limits.tolist())
        return ranges

    def iter_rows(self) -> Iterator[dict[str, object]]:
        """Yield the rows of the table whose headings are `columns`."""
        ranges = self.compute_volume_ranges()
        for row in self.rows:
            is_complete = row.matches and all(match.status == "present" for match in row.matches)
            outliers = (match.required_name for match in row.matches if is_volume_outlier(match, ranges))
            cells: dict[str, object] = {
                "path": row.path,
                "is_complete": "yes" if is_complete else "no",
                "volume_outliers": ", ".join(outliers),
                "error": row.error,
                "set": row.set_id,
            }
            for match, volume_column in zip(row.matches, self.numeric_columns, strict=False):
                cells[match.required_name] = match.status
                cells[volume_column] = match.volume_cc and round(match.volume_cc, 2)
            yield cells


def is_volume_outlier(match: TemplateMatch, ranges: dict[str, VolumeRange]) -> bool:
    """Return whether a present structure's volume is outside its range in `ranges`."""
    limits = ranges.get(match.required_name)
    if not limits or match.status != "present":
        return False
    return not limits.min_cc <= max(match.volume_cc or 0.0, _MIN_VOLUME_CC) <= limits.max_cc

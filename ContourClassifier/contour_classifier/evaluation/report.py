"""The results of the trials as text."""

from collections.abc import Iterator, Mapping

from ..tables import format_text_table
from .exported_sets import ExportedSetScores
from .run import STAGE_PREFIX, WHOLE_SETS, GroupResults
from .scores import Proportion, score_outcomes

MAX_LISTED_ERROR_COUNT = 20
TABLE_WIDTH = 160


def format_report(groups: Mapping[str, GroupResults], exported: ExportedSetScores | None = None) -> str:
    sections = [section for title, group in groups.items() for section in _format_group(title, group)]
    if exported and exported.set_count:
        organ_rows = [[organ, str(accuracy)] for organ, accuracy in exported.per_organ.items()]
        sections += [f"{exported.set_count} exported sets", format_text_table([["Organ", "Accuracy"], *organ_rows])]
        sections.append(
            f"Accuracy: {exported.accuracy}\n"
            f"Wrong renames with names as exported: {exported.wrong_renames}\n"
            f"Wrong renames with names hidden: {exported.wrong_renames_without_names}"
        )
    return "\n\n".join(sections)


def _format_group(title: str, group: GroupResults) -> Iterator[str]:
    yield f"{title}: {len(set().union(*group.patients.values()))} patients"
    per_organ = score_outcomes(group.outcomes[WHOLE_SETS]).per_organ
    organ_rows = [[organ, str(len(group.patients[organ])), str(accuracy)] for organ, accuracy in per_organ.items()]
    yield format_text_table([["Organ", "Patients", "Accuracy"], *organ_rows])

    rows = [["Names hidden", "Accuracy", "Mean per class", "False organs", "Wrong renames", "Coverage"]]
    for trial, outcomes in group.outcomes.items():
        if outcomes:
            scores = score_outcomes(outcomes)
            renames = ["-", "-"] if trial.startswith(STAGE_PREFIX) else [scores.wrong_renames, scores.coverage]
            cells = [trial, scores.accuracy, f"{scores.mean_per_class:.2%}", scores.false_organs, *renames]
            rows.append([str(cell) for cell in cells])
    yield format_text_table(rows, TABLE_WIDTH)

    lines = [f"{check}: {Proportion.from_flags(flags)}" for check, flags in group.checks.items() if flags]
    lines += [
        f"Error in {case}: {outcome.true_organ or 'no organ'} predicted as {outcome.predicted_organ or 'no organ'}"
        + ", and renamed" * bool(outcome.new_name)
        for case, outcome in group.errors[:MAX_LISTED_ERROR_COUNT]
    ]
    if lines:
        yield "\n".join(lines)

"""What a run returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..tables import escape_control_characters
from .report_input import CONFLICT_CATEGORIES, StructureView
from .views import SetResult

MAX_LISTED_PATHS = 20


@dataclass(repr=False)
class Summary:
    """The counts and the files of a run. `print(summary)` gives the text that the command prints."""

    sets: int = 0
    written: int = 0
    """The number of copies that this run wrote."""
    up_to_date: int = 0
    """The number of copies that an earlier run wrote, and that are still right."""
    renamed: int = 0
    """The number of structures with a new name in a copy; in a dry run, of those that would get one."""
    to_review: int = 0
    """The number of proposals and conflicts on which nobody has decided."""
    conflict_count: int = 0
    compliant_count: int = 0
    noncompliant_count: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)
    """A path in the archive, and why it failed."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """A path in the archive, and why it was left out on purpose."""
    retained_copies: list[tuple[str, str]] = field(default_factory=list)
    """The path of a source whose earlier copy was kept but not checked against it, and the cause."""
    lapsed_decisions: list[tuple[str, str]] = field(default_factory=list)
    """The path of a set that has changed, and a decision that therefore no longer applies."""
    contradicted_decisions: list[tuple[str, str]] = field(default_factory=list)
    """The path of a set, and what became of an earlier decision that a row of this run contradicts."""
    notices: Counter[str] = field(default_factory=Counter)
    """What the user should know about the copies, and for how many it is true."""
    messages: list[str] = field(default_factory=list)
    """What the user should know about the run, such as a profile row without effect."""
    dry_run: bool = False
    report: Path | None = None
    table: Path | None = None
    spellings_table: Path | None = None
    template_table: Path | None = None
    gland_table: Path | None = None
    saved_profile: Path | None = None
    audit_log: Path | None = None

    @property
    def ok(self) -> bool:
        return not self.failures

    def count_result(self, result: SetResult) -> None:
        if result.failure:
            self.failures.append((result.view.path, result.failure.message))
        self.notices.update(result.notices)
        for structure in result.view.structures:
            self._count_structure(structure)

    def _count_structure(self, structure: StructureView) -> None:
        self.renamed += structure.output_name != structure.name
        self.to_review += structure.decision == "lapsed" or (structure.status == "review" and not structure.decision)
        self.conflict_count += structure.category in CONFLICT_CATEGORIES
        self.compliant_count += structure.is_output_compliant is True
        self.noncompliant_count += structure.is_output_compliant is False

    def __repr__(self) -> str:
        set_counts = {
            "found": self.sets,
            "copied": self.written,
            "up to date": self.up_to_date,
            "failed": len(self.failures),
            "earlier copies retained": len(self.retained_copies),
        }
        structure_counts = {
            "to rename" if self.dry_run else "renamed": self.renamed,
            "to review": self.to_review,
            "in conflict": self.conflict_count,
            "compliant": self.compliant_count,
            "not compliant": self.noncompliant_count,
        }
        lines = ["Dry run: no copy was written, and no decision was stored."] * self.dry_run
        lines += [f"Structure sets: {_format_counts(set_counts)}.", f"Structures: {_format_counts(structure_counts)}."]
        lines += self.messages
        lines += [f"{notice} ({count:,} of the sets)" for notice, count in self.notices.most_common()]
        lines += _format_paths("Skipped", self.skipped) + _format_paths("Retained", self.retained_copies)
        lines += _format_paths("Decision", self.contradicted_decisions) + _format_paths("Lapsed", self.lapsed_decisions)
        lines += _format_paths("Failed", self.failures)
        files = {
            "Report": self.report,
            "Table": self.table,
            "Spellings": self.spellings_table,
            "Template": self.template_table,
            "Glands": self.gland_table,
            "Profile": self.saved_profile,
            "Audit log": self.audit_log,
        }
        lines += [f"{label}: {path}" for label, path in files.items() if path]
        return "\n".join(map(escape_control_characters, lines))


def _format_counts(counts: dict[str, int]) -> str:
    """The first count, and the others that are not zero."""
    return ", ".join(f"{count:,} {label}" for index, (label, count) in enumerate(counts.items()) if count or not index)


def _format_paths(label: str, items: list[tuple[str, str]]) -> list[str]:
    lines = [f"{label}: {path}: {text}" for path, text in items[:MAX_LISTED_PATHS]]
    return lines + [f"{label}: {len(items) - len(lines):,} more."] * (len(items) > len(lines))

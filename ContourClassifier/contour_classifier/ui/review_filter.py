"""The filter of the review table, by category and by text."""

from collections import Counter
from collections.abc import Callable

from slicer.i18n import tr as _

from ..result import Result, StructureResult
from ..scene.review import CATEGORIES, DECISION_CATEGORIES, get_category
from . import controls


def get_category_title(category: str) -> str:
    titles = {
        "swapped": _("Swapped"),
        "conflict": _("Conflict"),
        "review": _("Review"),
        "noncompliant": _("Not TG-263"),
        "rename": _("Rename"),
        "compliant": _("Correct"),
        "keep": _("Keep"),
        "skipped": _("Skipped"),
    }
    return titles[category]


class ReviewFilter:
    """`on_change` is called when the user changes the filter."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._category_sets: list[tuple[str, ...]] = []
        self.category = controls.create_combo_box(_("Show only the rows of this status."))
        self.category.minimumContentsLength = 9
        self.text = controls.create_line_edit(_("Filter"), _("Show only the rows with this text in a name or reason."))
        self.category.view().setMinimumWidth(controls.measure_text_width(self.category, "M" * 12))
        self.category.connect("activated(int)", lambda _index: on_change())
        self.text.connect("textChanged(QString)", lambda _text: on_change())

    def show_result(self, result: Result) -> None:
        """List the categories of `result` with their row counts, and show all rows."""
        counts = Counter(map(get_category, result))
        choices = {_("All"): CATEGORIES, _("To decide"): DECISION_CATEGORIES}
        choices |= {get_category_title(category): (category,) for category in CATEGORIES if counts[category]}
        self._category_sets = list(choices.values())
        self.category.clear()
        for title, categories in choices.items():
            self.category.addItem(f"{title} ({sum(counts[category] for category in categories)})")
        self.text.blockSignals(True)
        self.text.text = ""
        self.text.blockSignals(False)

    def accept_entry(self, entry: StructureResult, new_name: str) -> bool:
        """Return whether the row of `entry` passes the filter. Every typed word must occur, in any letter case."""
        text = f"{entry.name} {new_name} {entry.reason}".casefold()
        is_in_category = get_category(entry) in self._category_sets[self.category.currentIndex]
        return is_in_category and all(word in text for word in self.text.text.casefold().split())

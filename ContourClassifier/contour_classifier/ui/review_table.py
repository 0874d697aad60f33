"""The table of structures: check box and color, names, volume, confidence, status and reason."""

from collections.abc import Callable, Mapping
from typing import Any

import qt
from slicer.i18n import tr as _

from ..naming import STANDARD_NAMES
from ..result import StructureResult
from ..scene.review import CATEGORIES, DECISION_CATEGORIES, ReviewState, get_category
from ..scene.tags import Color
from . import controls
from .captioned_table import CaptionedTable
from .controls import ERROR, WARNING
from .name_editor import NameDelegate
from .review_filter import ReviewFilter, get_category_title

CHECK, CURRENT, PROPOSED, VOLUME, CONFIDENCE, STATUS = range(6)
DEFAULT_COLOR = (0.5, 0.5, 0.5)
CELL_MARGIN = 8
LONG_NAME = "Glnd_Submand_R"

TALL_ROW_COUNT, SHORT_ROW_COUNT = 25, 8
"""The rows that the table shows at least, with the vote view collapsed and expanded."""
MAX_LINES_PER_ROW = 1.45
"""Bounds the minimum height where many rows show a reason, so that Apply stays on the screen."""

_TINTS = {"swapped": ERROR, "conflict": ERROR, "review": WARNING, "noncompliant": (128, 128, 128)}


class ReviewTable(qt.QObject):
    """Shows and edits a `ReviewState`. `on_select` gets the selected entry; `on_edit` follows each edit."""

    def __init__(self, on_select: Callable[[StructureResult | None], None], on_edit: Callable[[], None]) -> None:
        qt.QObject.__init__(self)
        self._on_select, self._on_edit = on_select, on_edit
        self._row_count_to_fit = TALL_ROW_COUNT
        self.entries: list[StructureResult] = []
        self.filter = ReviewFilter(self._filter_rows)
        self.check_reviews_button = controls.create_button(
            _("Tick all reviews"),
            _("Tick the reviews that are shown. Conflicts are never ticked."),
            self._check_reviews,
        )
        self.all_reasons = controls.create_check_box(
            _("All reasons"), _("Show the reason under every row, not only under those that need a decision.")
        )
        self.all_reasons.connect("toggled(bool)", lambda _checked: self._show_reasons())
        self.view = CaptionedTable()
        self._delegate = NameDelegate(self.view)
        self._configure_view()
        toolbar = controls.create_row(
            self.filter.category, self.filter.text, self.check_reviews_button, self.all_reasons, stretch_index=1
        )
        self.widget = controls.create_column(toolbar, self.view, stretch_index=1)

    def _configure_view(self) -> None:
        view, header = self.view, self.view.horizontalHeader()
        headings = ["", _("Current"), _("Proposed"), _("cc"), _("Conf."), _("Status")]
        controls.configure_table(view, headings, _("Structures and their proposed names"))
        view.horizontalHeaderItem(VOLUME).setToolTip(_("The volume in cubic centimetres."))
        view.horizontalHeaderItem(CONFIDENCE).setToolTip(_("The probability of the organ, from geometry alone."))
        # Fusion's empty check box is invisible in a dark palette.
        view.styleSheet = "QTableView::indicator:unchecked { border: 1px solid gray; background: palette(base); }"
        view.editTriggers = qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.SelectedClicked
        view.verticalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOn  # a constant width keeps the row heights stable
        view.setItemDelegateForColumn(PROPOSED, self._delegate)
        view.installEventFilter(self)
        view.connect("cellChanged(int,int)", self._on_cell_changed)
        view.connect("itemSelectionChanged()", lambda: self._on_select(self.get_selected_entry()))
        for column, text in {CHECK: "MMM", VOLUME: "00000", CONFIDENCE: "100%"}.items():
            view.setColumnWidth(column, controls.measure_text_width(view, text) + CELL_MARGIN)
        for column in (VOLUME, CONFIDENCE):
            view.horizontalHeaderItem(column).setTextAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
        header.setSectionResizeMode(CURRENT, qt.QHeaderView.Stretch)
        header.setSortIndicatorShown(True)
        header.connect("sortIndicatorChanged(int,Qt::SortOrder)", lambda *_order: self._fill_rows())

    def show_review(self, review: ReviewState, colors: Mapping[str, Color], original_names: Mapping[str, str]) -> None:
        """Show `review`, most urgent rows first. The first row is selected unless a segment is selected already."""
        self._review, self._colors, self._original_names = review, colors, original_names
        self._delegate.completions = sorted({*STANDARD_NAMES, *review.result.profile.outputs.values()})
        header = self.view.horizontalHeader()
        header.blockSignals(True)
        header.setSortIndicator(-1, qt.Qt.AscendingOrder)
        header.blockSignals(False)
        self.filter.show_result(review.result)
        self._fill_rows()
        if not self.get_selected_entry():
            self.view.selectRow(0)
        titles = {get_category_title(get_category(entry)) for entry in self.entries}
        self._fit_column(STATUS, [_("Status"), *titles])
        self._fit_column(PROPOSED, [LONG_NAME, *review.names.values()])
        self._fit_height()

    def clear_rows(self) -> None:
        self.view.set_captions([])
        self.view.setRowCount(0)
        self.entries = []

    def set_compact(self, is_compact: bool) -> None:
        """Select the minimum height: `SHORT_ROW_COUNT` rows if `is_compact`, else `TALL_ROW_COUNT`."""
        self._row_count_to_fit = SHORT_ROW_COUNT if is_compact else TALL_ROW_COUNT
        self._fit_height()

    def get_selected_entry(self) -> StructureResult | None:
        rows = self.view.selectionModel().selectedRows()
        return self.entries[rows[0].row()] if rows else None

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """Space toggles the row's check box, and Enter or F2 edits its name, whichever cell is current."""
        if event.type() != qt.QEvent.KeyPress or not (entry := self.get_selected_entry()):
            return False
        if event.key() == qt.Qt.Key_Space:
            self._review.set_checked(entry.id, entry.id not in self._review.checked_ids)
            self._show_edits()
            return True
        if event.key() in (qt.Qt.Key_Return, qt.Qt.Key_Enter, qt.Qt.Key_F2) and self.view.hasFocus():
            self.view.editItem(self.view.item(self.view.selectionModel().selectedRows()[0].row(), PROPOSED))
            return True
        return False

    def _fit_column(self, column: int, texts: list[str]) -> None:
        self.view.setColumnWidth(column, controls.measure_text_width(self.view, "\n".join(texts)) + CELL_MARGIN)

    def _fit_height(self) -> None:
        row_count = min(self._row_count_to_fit, len(self.entries))
        max_height = int(self._row_count_to_fit * MAX_LINES_PER_ROW * self.view.verticalHeader().defaultSectionSize)
        height = min(sum(self.view.rowHeight(row) for row in range(row_count)), max_height)
        self.view.setMinimumHeight(controls.measure_frame_height(self.view) + height)

    def _fill_rows(self) -> None:
        sort_keys: dict[int, Callable[[StructureResult], Any]] = {
            CHECK: lambda entry: entry.id not in self._review.checked_ids,
            CURRENT: lambda entry: entry.name.casefold(),
            PROPOSED: lambda entry: self._review.names[entry.id].casefold(),
            VOLUME: lambda entry: entry.volume_cc or 0,
            CONFIDENCE: lambda entry: entry.confidence if entry.organ else -1,
        }
        header, selected = self.view.horizontalHeader(), self.get_selected_entry()
        key = sort_keys.get(header.sortIndicatorSection(), lambda entry: CATEGORIES.index(get_category(entry)))
        self.view.blockSignals(True)
        self.clear_rows()
        is_descending = header.sortIndicatorOrder() == qt.Qt.DescendingOrder
        self.entries = sorted(self._review.result, key=key, reverse=is_descending)
        self.view.setRowCount(len(self.entries))
        for row, entry in enumerate(self.entries):
            self._fill_row(row, entry)
            if selected and selected.id == entry.id:
                self.view.selectRow(row)
        self.view.blockSignals(False)
        self._show_reasons()
        self._filter_rows()
        self._on_select(self.get_selected_entry())

    def _fill_row(self, row: int, entry: StructureResult) -> None:
        category, volume_cc = get_category(entry), entry.volume_cc
        volume = f"{volume_cc:.{0 if volume_cc >= 100 else 1 if volume_cc >= 1 else 2}f}" if volume_cc else ""
        confidence = f"{entry.confidence:.0%}" if entry.organ else ""
        texts = "", entry.name, "", volume, confidence, get_category_title(category)
        cells = [controls.create_cell(text, _TINTS.get(category)) for text in texts]
        cells[CHECK].setData(qt.Qt.DecorationRole, qt.QColor.fromRgbF(*self._colors.get(entry.id, DEFAULT_COLOR)))
        cells[CHECK].setFlags(cells[CHECK].flags() | qt.Qt.ItemIsUserCheckable)
        cells[CHECK].setToolTip(_("Tick to apply the proposed name. Type a name first if there is none."))
        cells[PROPOSED].setFlags(cells[PROPOSED].flags() | qt.Qt.ItemIsEditable)
        reason = self._format_reason(entry)
        cells[CURRENT].setToolTip(controls.escape_tooltip(f"{entry.name}\n{reason}"))
        cells[STATUS].setToolTip(controls.escape_tooltip(reason))
        cells[STATUS].setData(qt.Qt.AccessibleDescriptionRole, reason)
        for column, cell in enumerate(cells):
            alignment = qt.Qt.AlignRight if column in (VOLUME, CONFIDENCE) else qt.Qt.AlignLeft
            cell.setTextAlignment(alignment | qt.Qt.AlignTop)
            self.view.setItem(row, column, cell)

    def _format_reason(self, entry: StructureResult) -> str:
        sentences = [entry.reason]
        if (original_name := self._original_names.get(entry.id, entry.name)) != entry.name:
            sentences.insert(0, _("Was “{name}”.").format(name=original_name))
        if get_category(entry) == "noncompliant" and entry.broken_rule and entry.broken_rule not in entry.reason:
            sentences.append(entry.broken_rule)
        return " ".join(sentences)

    def _show_reasons(self) -> None:
        categories = CATEGORIES if self.all_reasons.checked else DECISION_CATEGORIES
        self.view.set_captions([self._format_reason(e) if get_category(e) in categories else "" for e in self.entries])

    def _filter_rows(self) -> None:
        for row, entry in enumerate(self.entries):
            is_hidden = not self.filter.accept_entry(entry, self._review.names[entry.id])
            self.view.setRowHidden(row, is_hidden)
            if is_hidden and self.view.item(row, CHECK).isSelected():
                self.view.clearSelection()  # Space must not toggle a row that is not shown
        self._show_edits()

    def _get_visible_ids(self) -> list[str]:
        return [entry.id for row, entry in enumerate(self.entries) if not self.view.isRowHidden(row)]

    def _check_reviews(self) -> None:
        self._review.check_reviews(self._get_visible_ids())
        self._show_edits()

    def _on_cell_changed(self, row: int, column: int) -> None:
        segment_id, cell = self.entries[row].id, self.view.item(row, column)
        if column == CHECK:
            self._review.set_checked(segment_id, cell.checkState() == qt.Qt.Checked)
        else:
            self._review.set_name(segment_id, cell.text())
        self._show_edits()

    def _show_edits(self) -> None:
        """Update the check boxes and the proposed names from the review state."""
        messages = self._review.find_conflicts() | self._review.find_errors()
        warning_icon, no_icon = self.view.style().standardIcon(qt.QStyle.SP_MessageBoxWarning), qt.QIcon()
        hint = _("Double-click, or press F2, to type another name.")
        self.view.blockSignals(True)
        for row, entry in enumerate(self.entries):
            is_checked, proposed = entry.id in self._review.checked_ids, self.view.item(row, PROPOSED)
            self.view.item(row, CHECK).setCheckState(qt.Qt.Checked if is_checked else qt.Qt.Unchecked)
            proposed.setText(self._review.names[entry.id])
            proposed.setToolTip(controls.escape_tooltip(messages.get(entry.id, hint)))
            proposed.setIcon(warning_icon if entry.id in messages else no_icon)
        self.view.blockSignals(False)
        self.check_reviews_button.enabled = bool(self._review.get_unchecked_reviews(self._get_visible_ids()))
        self._on_edit()

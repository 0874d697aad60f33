"""The basic widgets of every section. User text is never interpreted as markup."""

import html
from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

Widget = Any
"""A PythonQt widget or layout; they carry no type information."""

Tint = tuple[int, int, int]
"""An RGB color that is drawn with low opacity, so that it suits light and dark palettes."""
INFO, WARNING, ERROR = (40, 150, 90), (235, 165, 0), (225, 70, 50)


def create_button(text: str, tooltip: str, action: Callable[[], object]) -> Widget:
    button = qt.QPushButton(text)
    button.toolTip = tooltip
    button.connect("clicked()", action)
    return button


def set_bold(*widgets: Widget) -> None:
    for widget in widgets:
        font = widget.font
        font.setBold(True)
        widget.setFont(font)


def create_check_box(text: str, tooltip: str) -> Widget:
    check_box = qt.QCheckBox(text)
    check_box.toolTip = tooltip
    return check_box


def create_combo_box(tooltip: str) -> Widget:
    """Return a combo box whose width does not depend on its items."""
    combo_box = qt.QComboBox()
    combo_box.toolTip = tooltip
    combo_box.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    combo_box.minimumContentsLength = 10
    return combo_box


def create_line_edit(placeholder: str, tooltip: str) -> Widget:
    edit = qt.QLineEdit()
    edit.placeholderText, edit.toolTip, edit.clearButtonEnabled = placeholder, tooltip, True
    return edit


def create_label() -> Widget:
    """Return a plain-text label that wraps, and never widens the panel."""
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = True
    label.setMinimumWidth(1)
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    return label


def create_node_selector(node_class: str, tooltip: str) -> Widget:
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = [node_class]
    selector.showChildNodeTypes = selector.addEnabled = selector.removeEnabled = False
    selector.toolTip = tooltip
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def create_collapsed_section(title: str, content: Widget) -> Widget:
    section = ctk.ctkCollapsibleButton()
    section.text = title
    qt.QVBoxLayout(section).addWidget(content)
    section.collapsed = True
    return section


def create_table(headings: list[str], description: str) -> Widget:
    """Return a compact table whose last column takes the remaining width."""
    table = qt.QTableWidget()
    configure_table(table, headings, description)
    table.horizontalHeader().stretchLastSection = True
    return table


def configure_table(table: Widget, headings: list[str], description: str) -> None:
    """Give `table` a column for each of `headings`, compact rows and single-row selection."""
    table.accessibleName = description
    table.setColumnCount(len(headings))
    table.setHorizontalHeaderLabels(headings)
    table.selectionBehavior = qt.QAbstractItemView.SelectRows
    table.selectionMode = qt.QAbstractItemView.SingleSelection
    table.horizontalScrollMode = table.verticalScrollMode = qt.QAbstractItemView.ScrollPerPixel
    table.showGrid = table.wordWrap = table.tabKeyNavigation = False
    table.iconSize = qt.QSize(12, 12)
    table.verticalHeader().hide()
    table.verticalHeader().minimumSectionSize = 1
    table.verticalHeader().defaultSectionSize = qt.QFontMetrics(table.font).height() + 2
    header = table.horizontalHeader()
    header.highlightSections, header.minimumSectionSize = False, 30
    header.defaultAlignment = qt.Qt.AlignLeft | qt.Qt.AlignVCenter


def fill_table(table: Widget, rows: list[list[str]], tints: list[Tint | None]) -> None:
    """Fill a short, read-only `table` with `rows`, each with its tint, and fit its height to them."""
    table.setRowCount(0)
    table.setRowCount(len(rows))
    for row, (texts, tint) in enumerate(zip(rows, tints, strict=True)):
        for column, text in enumerate(texts):
            table.setItem(row, column, create_cell(text, tint))
    table.resizeColumnsToContents()
    table.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
    table.setFixedHeight(measure_frame_height(table) + table.verticalHeader().length())


def measure_frame_height(table: Widget) -> int:
    """Return the height of `table` without its rows, in pixels."""
    return table.horizontalHeader().sizeHint.height() + 2 * table.frameWidth


def create_cell(text: str, tint: Tint | None) -> Widget:
    item = qt.QTableWidgetItem(text)
    item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable)
    item.setToolTip(escape_tooltip(text))
    if tint:
        item.setBackground(qt.QBrush(qt.QColor(*tint, 50)))
    return item


def escape_tooltip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def measure_text_width(widget: Widget, text: str) -> int:
    return qt.QFontMetrics(widget.font).size(0, text).width()


def create_row(*widgets: Widget, stretch_index: int | None = 0) -> Widget:
    """Return `widgets` side by side. The one at `stretch_index` takes the remaining width."""
    return _create_box(qt.QHBoxLayout, widgets, stretch_index)


def create_column(*widgets: Widget, stretch_index: int | None = None) -> Widget:
    return _create_box(qt.QVBoxLayout, widgets, stretch_index)


def create_form(*fields: tuple[str, Widget]) -> Widget:
    form = qt.QWidget()
    layout = qt.QFormLayout(form)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.fieldGrowthPolicy = qt.QFormLayout.AllNonFixedFieldsGrow
    for text, widget in fields:
        layout.addRow(text, widget)
    return form


def _create_box(layout_class: Any, widgets: tuple[Widget, ...], stretch_index: int | None) -> Widget:
    box = qt.QWidget()
    layout = layout_class(box)
    layout.setContentsMargins(0, 0, 0, 0)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(index == stretch_index))
    return box


def select_input_file(parent: Widget, title: str, initial_path: str = "", file_filter: str = "") -> str:
    return qt.QFileDialog.getOpenFileName(parent, title, initial_path, file_filter)


def select_output_file(parent: Widget, title: str, initial_path: str, file_filter: str) -> str:
    """The dialog asks for confirmation before it returns a file that exists."""
    return qt.QFileDialog.getSaveFileName(parent, title, initial_path, file_filter)


class MessageLabel:
    """A message on a tinted background, hidden while it is empty."""

    def __init__(self) -> None:
        self.widget = create_label()
        self._tint: Tint | None = None
        self.show_message("")

    def show_message(self, text: str, tint: Tint = INFO) -> None:
        if tint != self._tint:
            self._tint, rgb = tint, ", ".join(map(str, tint))
            style = f"background: rgba({rgb}, 45); border-left: 3px solid rgb({rgb}); padding: 3px"
            self.widget.styleSheet = f"QLabel {{ {style} }}"
        self.widget.text, self.widget.visible = text, bool(text)


class PathField:
    """A path to type or to browse for: a directory, or a file if there is a `file_filter`.

    With a `new_file_name` to suggest, the file is an output.
    """

    def __init__(self, placeholder: str, tooltip: str, file_filter: str = "", new_file_name: str = "") -> None:
        self._file_filter, self._new_file_name = file_filter, new_file_name
        self.edit = create_line_edit(placeholder, tooltip)
        self.widget = create_row(self.edit, create_button(_("Browse…"), tooltip, self._select_path))

    def _select_path(self) -> None:
        if self._new_file_name:
            path = select_output_file(
                self.widget, _("Save as"), self.edit.text or self._new_file_name, self._file_filter
            )
        elif self._file_filter:
            path = select_input_file(self.widget, _("Choose a file"), self.edit.text, self._file_filter)
        else:
            path = qt.QFileDialog.getExistingDirectory(self.widget, _("Choose a folder"), self.edit.text)
        if path:
            self.edit.text = path

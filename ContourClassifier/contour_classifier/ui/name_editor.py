"""The editor for a name in the review table, with completion."""

from typing import Any

import qt

from .controls import Widget


class NameDelegate(qt.QStyledItemDelegate):
    """`completions` holds the names to offer."""

    def __init__(self, parent: Widget) -> None:
        qt.QStyledItemDelegate.__init__(self, parent)
        self.completions: list[str] = []

    def createEditor(self, parent: Widget, option: Any, index: Any) -> Widget:
        editor = qt.QLineEdit(parent)
        editor.setMaximumHeight(qt.QFontMetrics(editor.font).height() + 4)  # the row's reason stays visible
        completer = qt.QCompleter(self.completions, editor)
        completer.caseSensitivity = qt.Qt.CaseInsensitive
        completer.filterMode = qt.Qt.MatchContains
        completer.popup().setMinimumWidth(qt.QFontMetrics(editor.font).averageCharWidth() * 26)
        editor.setCompleter(completer)
        return editor

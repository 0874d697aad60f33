"""Two charts of one structure's votes: a bar for each class, and a strip from inferior to superior."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from ..classifier.prediction import OrganPrediction
from .controls import escape_tooltip, measure_text_width

# The Okabe-Ito palette. Each class also has a hatch pattern, so that the charts do not depend on color vision.
COLORS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#999999")
HATCH_PATTERNS = ("NoBrush", "BDiagPattern", "HorPattern", "DiagCrossPattern", "FDiagPattern", "Dense6Pattern")
PADDING = 4


def describe_slice(prediction: OrganPrediction, index: int) -> str:
    """Return the slice's number and its three most probable classes, one on each line."""
    probabilities = prediction.slice_probabilities[index]
    columns = [column for column in np.argsort(-probabilities)[:3] if probabilities[column] >= 0.005]
    heading = _("Slice {number} of {count}").format(number=index + 1, count=len(prediction.slice_probabilities))
    return "\n".join([heading, *(f"{prediction.classes[column]} {probabilities[column]:.0%}" for column in columns)])


class VoteChart(qt.QWidget):
    """The base of both charts. `on_slice` gets the index of the slice that the user selects."""

    def __init__(self, on_slice: Callable[[int], None]) -> None:
        qt.QWidget.__init__(self)
        self.on_slice = on_slice
        self.votes: dict[str, int] = {}
        self.slice_votes: list[str] = []
        self.slice_index = 0
        self.line_height = qt.QFontMetrics(self.font).height() + PADDING
        self.focusPolicy, self.mouseTracking = qt.Qt.StrongFocus, True
        self.setCursor(qt.QCursor(qt.Qt.PointingHandCursor))

    def show_prediction(self, prediction: OrganPrediction, slice_index: int) -> None:
        self.prediction, self.slice_index = prediction, slice_index
        self.votes, self.slice_votes = prediction.votes, prediction.slice_votes
        self.accessibleDescription = describe_slice(prediction, slice_index)
        self.update()

    def show_tooltip(self, event: Any, text: str) -> None:
        self.toolTip = escape_tooltip(text)
        qt.QToolTip.showText(event.globalPos(), self.toolTip, self)

    def fill_rect(self, painter: Any, rect: Any, class_name: str) -> None:
        rank = list(self.votes).index(class_name)
        pattern = getattr(qt.Qt, HATCH_PATTERNS[rank % len(HATCH_PATTERNS)])
        painter.fillRect(rect, qt.QColor(COLORS[rank % len(COLORS)]))
        painter.fillRect(rect, qt.QBrush(qt.QColor(0, 0, 0, 170), pattern))

    def paintEvent(self, event: Any) -> None:
        if not self.votes:
            return
        painter = qt.QPainter(self)
        try:
            painter.setPen(self.palette.color(qt.QPalette.WindowText))
            self.draw_chart(painter)
            if self.hasFocus():
                painter.setPen(self.palette.color(qt.QPalette.Highlight))
                painter.drawRect(0, 0, self.width - 1, self.height - 1)
        finally:
            painter.end()


class VoteBars(VoteChart):
    """A click or Enter selects the next slice that voted for a class; Up and Down change the class."""

    def show_prediction(self, prediction: OrganPrediction, slice_index: int) -> None:
        VoteChart.show_prediction(self, prediction, slice_index)
        self.setFixedHeight(self.line_height * len(self.votes) + PADDING)

    def draw_chart(self, painter: Any) -> None:
        left = max(measure_text_width(self, f"▸ {name}") for name in (*self.votes, "Glnd_Submand_R")) + 3 * PADDING
        right, height = measure_text_width(self, "0000") + PADDING, self.line_height
        for row, (class_name, count) in enumerate(self.votes.items()):
            top = row * height + PADDING // 2
            length = max(3, (self.width - left - right) * count / len(self.slice_votes))
            text = f"▸ {class_name}" if class_name == self.slice_votes[self.slice_index] else class_name
            painter.drawText(qt.QRectF(0, top, left - PADDING, height), qt.Qt.AlignRight | qt.Qt.AlignVCenter, text)
            self.fill_rect(painter, qt.QRectF(left, top + 2, length, height - 4), class_name)
            painter.drawText(qt.QRectF(left + length + PADDING, top, right, height), qt.Qt.AlignVCenter, str(count))

    def mouseMoveEvent(self, event: Any) -> None:
        name = self._get_class((event.y() - PADDING // 2) // self.line_height)
        text = _("{name}: {count} of {total} slices\nProbability for the whole structure: {probability:.1%}").format(
            name=name,
            count=self.votes[name],
            total=len(self.slice_votes),
            probability=self.prediction.probabilities.get(name, 0.0),
        )
        self.show_tooltip(event, text)

    def mousePressEvent(self, event: Any) -> None:
        self._select_next_slice((event.y() - PADDING // 2) // self.line_height)

    def keyPressEvent(self, event: Any) -> None:
        offsets = {qt.Qt.Key_Up: -1, qt.Qt.Key_Down: 1, qt.Qt.Key_Return: 0, qt.Qt.Key_Enter: 0, qt.Qt.Key_Space: 0}
        if event.key() in offsets:
            self._select_next_slice(list(self.votes).index(self.slice_votes[self.slice_index]) + offsets[event.key()])
        else:
            event.ignore()

    def _get_class(self, row: int) -> str:
        return list(self.votes)[min(max(row, 0), len(self.votes) - 1)]

    def _select_next_slice(self, row: int) -> None:
        class_name = self._get_class(row)
        indices = [index for index, vote in enumerate(self.slice_votes) if vote == class_name]
        position = indices.index(self.slice_index) + 1 if self.slice_index in indices else 0
        self.on_slice(indices[position % len(indices)])


class VoteStrip(VoteChart):
    """A click, a drag or the arrow keys select a slice."""

    def __init__(self, on_slice: Callable[[int], None]) -> None:
        VoteChart.__init__(self, on_slice)
        self.setFixedHeight(2 * self.line_height + 2 * PADDING)

    def draw_chart(self, painter: Any) -> None:
        step, height = (self.width - 2 * PADDING) / len(self.slice_votes), self.line_height
        left = float(PADDING)
        for class_name, run in groupby(self.slice_votes):
            length = step * len(list(run))
            self.fill_rect(painter, qt.QRectF(left, PADDING, length, height), class_name)
            left += length
        if step >= 5:
            for index in range(1, len(self.slice_votes)):
                painter.fillRect(qt.QRectF(PADDING + index * step, PADDING, 1, height), self.palette.window())
        captions = qt.QRectF(PADDING, height + 2 * PADDING, self.width - 2 * PADDING, height)
        painter.drawText(captions, qt.Qt.AlignLeft, _("Inferior"))
        painter.drawText(captions, qt.Qt.AlignRight, _("Superior"))
        painter.setPen(qt.QPen(self.palette.windowText(), 2))
        painter.drawRect(qt.QRectF(PADDING + self.slice_index * step, PADDING - 1, max(step, 2), height + 2))

    def mouseMoveEvent(self, event: Any) -> None:
        self.show_tooltip(event, describe_slice(self.prediction, self._find_slice(event)))
        if event.buttons() & qt.Qt.LeftButton:
            self.on_slice(self._find_slice(event))

    def mousePressEvent(self, event: Any) -> None:
        self.on_slice(self._find_slice(event))

    def keyPressEvent(self, event: Any) -> None:
        count = len(self.slice_votes)
        offsets = {qt.Qt.Key_Left: -1, qt.Qt.Key_Right: 1, qt.Qt.Key_Home: -count, qt.Qt.Key_End: count}
        if event.key() in offsets:
            self.on_slice(self._clamp_index(self.slice_index + offsets[event.key()]))
        else:
            event.ignore()

    def _find_slice(self, event: Any) -> int:
        return self._clamp_index(int((event.x() - PADDING) / (self.width - 2 * PADDING) * len(self.slice_votes)))

    def _clamp_index(self, index: int) -> int:
        return min(max(index, 0), len(self.slice_votes) - 1)

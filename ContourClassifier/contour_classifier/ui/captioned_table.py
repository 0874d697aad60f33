"""A table in which a row may have a caption: wrapped text under its cells, across the columns."""

from typing import Any

import qt

from .controls import Widget

PADDING = 3
CAPTION_FONT_SCALE = 0.9
_TEXT_FLAGS = qt.Qt.AlignLeft | qt.Qt.AlignTop | qt.Qt.TextWordWrap


class CaptionedTable(qt.QTableWidget):
    """Captions start under the second column. Cells must be aligned to the top."""

    def __init__(self) -> None:
        qt.QTableWidget.__init__(self)
        self.captions: list[str] = []
        self.caption_font = qt.QFont(self.font)
        self.caption_font.setPointSizeF(self.font.pointSizeF() * CAPTION_FONT_SCALE)

    def set_captions(self, captions: list[str]) -> None:
        """Set the caption of each row; "" means none."""
        self.captions = captions
        self.fit_rows()

    def fit_rows(self) -> None:
        """Resize each row to its caption at the current width."""
        metrics, bounds = qt.QFontMetrics(self.caption_font), self.get_caption_rect(0)
        for row, caption in enumerate(self.captions):
            height = metrics.boundingRect(bounds, _TEXT_FLAGS, caption).height() if caption else 0
            self.setRowHeight(row, self.verticalHeader().defaultSectionSize + height)
        self.viewport().update()

    def get_caption_rect(self, row: int) -> Widget:
        """Return the rectangle for the caption of `row`, in viewport coordinates."""
        left, top = self.columnViewportPosition(1) + PADDING, self.verticalHeader().defaultSectionSize - 2
        width = self.viewport().width - left - PADDING
        return qt.QRect(left, self.rowViewportPosition(row) + top, width, self.rowHeight(row) - top)

    def resizeEvent(self, event: Any) -> None:
        qt.QTableWidget.resizeEvent(self, event)
        if event.size().width() != event.oldSize().width():
            self.fit_rows()

    def paintEvent(self, event: Any) -> None:
        qt.QTableWidget.paintEvent(self, event)
        painter = qt.QPainter(self.viewport())
        try:
            painter.setFont(self.caption_font)
            for row, caption in enumerate(self.captions):
                if caption and not self.isRowHidden(row):
                    self._paint_caption(painter, row)
        finally:
            painter.end()

    def _paint_caption(self, painter: Any, row: int) -> None:
        is_selected = self.item(row, 0).isSelected()
        color = qt.QColor(self.palette.color(qt.QPalette.HighlightedText if is_selected else qt.QPalette.Text))
        color.setAlpha(255 if is_selected else 190)
        painter.setPen(color)
        painter.drawText(self.get_caption_rect(row), _TEXT_FLAGS, self.captions[row])
        color.setAlpha(35)
        painter.fillRect(0, self.rowViewportPosition(row) + self.rowHeight(row) - 1, self.width, 1, color)

"""Stand-in for the one CTK widget that the module uses."""

import qt


class ctkCollapsibleButton(qt.QWidget):
    """A header bar that hides its children while `collapsed`."""

    def __init__(self, parent=None):
        qt.QWidget.__init__(self, parent)
        self._text, self._collapsed, self._slots = "", False, []
        self._header = qt.QPushButton(self)
        self._header.setStyleSheet("text-align: left; padding-left: 6px")
        self._header.clicked.connect(lambda: setattr(self, "collapsed", not self._collapsed))
        self.setContentsMargins(0, 24, 0, 0)

    def connect(self, signal, slot):
        assert signal == "contentsCollapsed(bool)", signal
        self._slots.append(slot)

    def _set_state(self, text, collapsed):
        is_toggled = collapsed != self._collapsed
        self._text, self._collapsed = text, collapsed
        self._header.text = f"{'▸' if collapsed else '▾'}  {text}"
        self.setMaximumHeight(24 if collapsed else 16_777_215)
        for child in self.children():
            if child.isWidgetType() and child != self._header:
                child.visible = not collapsed
        for slot in self._slots if is_toggled else ():
            slot(collapsed)

    text = property(lambda self: self._text, lambda self, text: self._set_state(text, self._collapsed))
    collapsed = property(lambda self: self._collapsed, lambda self, collapsed: self._set_state(self._text, collapsed))

    def resizeEvent(self, event):
        self._header.setGeometry(0, 0, self.width, 24)

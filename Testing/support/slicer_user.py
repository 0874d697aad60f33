"""User input to the panel, as real Qt events on the real widgets. Needs a started harness."""

import time

import qt

PANEL_WIDTH = 520


def open_panel():
    """The module's widget in a `.window` of its own that scrolls, as Slicer's module panel does."""
    from ContourClassifier import ContourClassifierWidget

    content, window = qt.QWidget(), qt.QScrollArea()
    qt.QVBoxLayout(content)
    widget = ContourClassifierWidget(content)
    widget.setup()
    widget.window, window.widgetResizable = window, True
    window.setWidget(content)
    window.resize(PANEL_WIDTH, 860)
    window.show()
    window.activateWindow()
    process_events()
    return widget


def process_events():
    for _ in range(12):  # each nested layout needs one iteration
        qt.QApplication.processEvents()


def wait_until_idle(section, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while section.status.is_busy:
        assert time.monotonic() < deadline, f"the job is still running after {timeout_s} s"
        qt.QApplication.processEvents()
    process_events()


def press_button(section, button):
    assert button.enabled
    button.click()
    wait_until_idle(section)


def get_status_text(section):
    return section.status.message.widget.text


def send_mouse_events(widget, x, y, event_types=("MouseButtonPress", "MouseButtonRelease")):
    for event_type in event_types:
        button = qt.Qt.NoButton if event_type == "MouseMove" else qt.Qt.LeftButton
        pressed_buttons = qt.Qt.NoButton if event_type == "MouseButtonRelease" else button
        event = qt.QMouseEvent(
            getattr(qt.QEvent, event_type), qt.QPointF(x, y), button, pressed_buttons, qt.Qt.NoModifier
        )
        qt.QApplication.sendEvent(widget, event)
    process_events()


def move_mouse(widget, x, y):
    send_mouse_events(widget, x, y, ["MouseMove"])


def press_key(widget, name):
    event = qt.QKeyEvent(qt.QEvent.KeyPress, getattr(qt.Qt, f"Key_{name}"), qt.Qt.NoModifier)
    qt.QApplication.sendEvent(widget, event)
    process_events()


def get_column_texts(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount)]


def click_cell(table, row, column):
    """A click near the cell's left edge, where a check box is."""
    table.scrollToItem(table.item(row, column))
    box = table.visualItemRect(table.item(row, column))
    send_mouse_events(table.viewport(), box.left() + 9, box.center().y())


def click_heading(table, column):
    header = table.horizontalHeader()
    send_mouse_events(header.viewport(), header.sectionViewportPosition(column) + header.sectionSize(column) // 2, 8)


def get_visible_texts(table, column):
    return [text for row, text in enumerate(get_column_texts(table, column)) if not table.isRowHidden(row)]


def select_item(combo, text):
    combo.currentIndex = combo.findText(text, qt.Qt.MatchStartsWith)
    combo.activated(combo.currentIndex)

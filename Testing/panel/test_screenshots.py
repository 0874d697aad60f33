"""The panel fits Slicer's default width in both palettes. CONTOUR_CLASSIFIER_SCREENSHOTS=DIRECTORY keeps images."""

import os
from pathlib import Path

import pytest
import qt

from contour_classifier.ui.review_table import CURRENT, STATUS
from support.glands import create_neck_ct, create_neck_masks
from support.slicer_scenes import create_masks_node, create_volume_node
from support.slicer_user import PANEL_WIDTH, click_cell, get_column_texts, press_button, process_events

# Window and buttons, fields, text, disabled text, selection.
PALETTES = {
    "light": ("#efefef", "#ffffff", "#000000", "#969696", "#0078d7"),
    "dark": ("#323232", "#1e1e1e", "#ffffff", "#808080", "#3ca4ff"),
}


@pytest.fixture(params=PALETTES)
def theme(request):
    window, base, text, disabled, highlight = map(qt.QColor, PALETTES[request.param])
    initial_palette, palette = qt.QPalette(qt.QApplication.palette()), qt.QPalette(window, window)
    palette.setColor(qt.QPalette.Base, base)
    palette.setColor(qt.QPalette.Highlight, highlight)
    palette.setColor(qt.QPalette.HighlightedText, base)
    for role in (qt.QPalette.WindowText, qt.QPalette.Text, qt.QPalette.ButtonText):
        palette.setColor(role, text)
        palette.setColor(qt.QPalette.Disabled, role, disabled)
    palette.setColor(qt.QPalette.PlaceholderText, disabled)
    qt.QApplication.setPalette(palette)
    yield request.param
    qt.QApplication.setPalette(initial_palette)


def save_screenshot(widget, name, tmp_path):
    process_events()
    assert widget.width == PANEL_WIDTH
    assert widget.widget().minimumSizeHint.width() < 440
    assert widget.grab().save(str(Path(os.environ.get("CONTOUR_CLASSIFIER_SCREENSHOTS", tmp_path), f"{name}.png")))


def test_the_review_fits(theme, panel, tmp_path):
    names, table = panel.names, panel.names.table.view
    press_button(names, names.example_button)
    press_button(names, names.classify_button)
    click_cell(table, get_column_texts(table, CURRENT).index("lt par"), CURRENT)
    names.votes_section.collapsed = theme == "light"
    table.setFocus()
    save_screenshot(table.window(), f"panel-{theme}", tmp_path)
    assert table.columnViewportPosition(STATUS) + table.columnWidth(STATUS) <= table.viewport().width


@pytest.mark.usefixtures("threshold_glands")
def test_the_other_sections_fit(theme, panel, tmp_path, monkeypatch):
    monkeypatch.delenv("CONTOUR_CLASSIFIER_SCREENSHOTS", raising=False)  # a stand-in model's figures are not for show
    for section in panel.sections.values():
        section.collapsed = False
    create_volume_node(create_neck_ct(without=["Glnd_Submand_R"]))
    create_masks_node(create_neck_masks())
    press_button(panel.glands, panel.glands.segment_button)
    save_screenshot(panel.glands.widget.window(), f"sections-{theme}", tmp_path)

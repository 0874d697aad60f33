"""The review table, the anchor and the vote charts, through the widgets."""

from dataclasses import replace

import numpy as np
import pytest
import qt
import slicer

from contour_classifier.anatomy.organs import ORGAN_TABLE
from contour_classifier.classifier.model import load_model
from contour_classifier.geometry.window import render_slice_windows
from contour_classifier.scene.polydata import CONTOURS
from contour_classifier.scene.segments import get_segment_names
from contour_classifier.ui.review_table import CHECK, CONFIDENCE, CURRENT, PROPOSED, STATUS, VOLUME
from support.slicer_scenes import (
    create_phantom_node,
    erase_one_voxel,
    get_segment,
    get_segment_id,
    get_views_center_lps_mm,
)
from support.slicer_user import (
    click_cell,
    click_heading,
    get_column_texts,
    get_status_text,
    get_visible_texts,
    move_mouse,
    press_button,
    press_key,
    process_events,
    select_item,
    send_mouse_events,
    wait_until_idle,
)


@pytest.fixture
def names(panel, stub_predictions):
    panel.names.selector.setCurrentNode(create_phantom_node())
    press_button(panel.names, panel.names.classify_button)
    return panel.names


@pytest.fixture
def table(names):
    return names.table.view


def click_row(table, name, column=CURRENT):
    click_cell(table, get_column_texts(table, CURRENT).index(name), column)


def get_cell_text(table, name, column):
    return table.item(get_column_texts(table, CURRENT).index(name), column).text()


def get_checked_names(table):
    return {table.item(r, CURRENT).text() for r in range(table.rowCount) if table.item(r, CHECK).checkState()}


def start_editing(table, name):
    click_row(table, name)
    table.setFocus()
    press_key(table, "F2")
    return table.indexWidget(table.model().index(get_column_texts(table, CURRENT).index(name), PROPOSED))


def set_proposed_name(table, name, text):
    editor = start_editing(table, name)
    editor.text = text
    press_key(editor, "Return")


def test_buttons_wait_for_something_to_work_on(panel):
    names = panel.names
    assert not any(b.enabled for b in (names.classify_button, names.apply_button, names.revert_button))
    create_phantom_node(count=2)
    assert (names.classify_button.enabled, names.apply_button.enabled) == (True, False)


def test_attention_comes_first_and_only_renames_are_checked(names, table):
    assert names.summary.text.startswith("2 sides swapped")
    assert set(get_column_texts(table, CURRENT)[:2]) == {"Lens_L", "Lens_R"}
    assert get_column_texts(table, STATUS)[-1] in ("Correct", "Keep", "Skipped")
    assert get_checked_names(table) == {entry.name for entry in names.review.result if entry.status == "rename"}
    assert "lt par" in get_checked_names(table)


def test_sorting_keeps_check_states_and_selection_with_their_segments(names, table):
    click_row(table, "lt par", CHECK)
    click_row(table, "lt par")
    before = get_checked_names(table)
    click_heading(table, CURRENT)
    assert get_column_texts(table, CURRENT) == sorted(get_column_texts(table, CURRENT), key=str.casefold)
    click_heading(table, CONFIDENCE)
    click_heading(table, CONFIDENCE)
    assert get_column_texts(table, CONFIDENCE)[0] == "99%"
    assert get_checked_names(table) == before
    assert names.table.get_selected_entry().name == "lt par"


def test_apply_writes_what_is_checked_and_revert_takes_it_back(panel, names, table):
    node = names.selector.currentNode()
    before, left_lens = get_segment_names(node), get_segment_id(node, "Lens_R")
    click_row(table, "lt par", CHECK)
    click_row(table, "Lens_R", CHECK)
    assert not names.apply_button.enabled
    assert "Two segments would be called “Lens_L”" in names.name_message.widget.text
    click_row(table, "Lens_L")
    press_key(table, "Space")
    panel.colors.click()
    press_button(names, names.apply_button)
    assert get_segment_names(node)[left_lens] == "Lens_L"
    assert {"lt par", "Parotid_R"} <= set(get_segment_names(node).values()) == set(get_column_texts(table, CURRENT))
    assert get_segment(node, "Parotid_R").GetColor() == ORGAN_TABLE["Parotid_R"].color
    assert "swapped" not in names.summary.text
    assert not get_checked_names(table)

    press_button(names, names.revert_button)
    assert get_segment_names(node) == before
    assert names.summary.text.startswith("2 sides swapped")
    assert not names.revert_button.enabled


def test_a_typed_name_is_completed_checked_and_applied(names, table):
    editor = start_editing(table, "oral cavity")
    editor.completer().completionPrefix = "submand_l"
    assert editor.completer().currentCompletion() == "Glnd_Submand_L"
    press_key(editor, "Escape")

    set_proposed_name(table, "oral cavity", "Tonge")
    assert "Tongue" in names.name_message.widget.text
    assert not names.apply_button.enabled
    set_proposed_name(table, "oral cavity", " tongue ")
    press_button(names, names.apply_button)
    assert "Tongue" in get_segment_names(names.selector.currentNode()).values()


def test_a_typed_name_that_contradicts_its_contour_is_written_and_stays_a_conflict(names, table):
    set_proposed_name(table, "lt par", "Heart")
    assert "stays a conflict" in names.name_message.widget.text
    press_button(names, names.apply_button)
    assert get_cell_text(table, "Heart", STATUS) == "Conflict"


def test_the_volume_is_shown_and_sorts_as_a_number(names, table):
    volumes_cc = {entry.name: entry.structure.stack.volume_cc for entry in names.review.result if entry.structure.stack}
    click_heading(table, VOLUME)
    assert get_column_texts(table, CURRENT) == ["bolus", *sorted(volumes_cc, key=volumes_cc.get)]
    assert list(map(float, get_column_texts(table, VOLUME)[1:])) == pytest.approx(sorted(volumes_cc.values()), rel=0.05)


def test_a_compliant_keep_is_told_from_a_noncompliant_one(names, table):
    node = names.selector.currentNode()
    get_segment(node, "oral cavity").SetName("qwxv 17 b")
    get_segment(node, "cord+5").SetName("zHelper")
    press_button(names, names.classify_button)
    entry = next(entry for entry in names.review.result if entry.name == "qwxv 17 b")
    assert get_cell_text(table, "qwxv 17 b", STATUS) == "Not TG-263"
    assert entry.broken_rule in table.captions[get_column_texts(table, CURRENT).index("qwxv 17 b")]
    assert get_cell_text(table, "zHelper", STATUS) in ("Keep", "Correct")


def test_the_filter_selects_rows_by_status_and_text_and_keeps_check_states(names, table):
    table_filter, checked_names = names.table.filter, get_checked_names(table)
    select_item(table_filter.category, "Swapped (2)")
    assert set(get_visible_texts(table, CURRENT)) == {"Lens_L", "Lens_R"}
    select_item(table_filter.category, "To decide")
    assert {"Swapped"} <= set(get_visible_texts(table, STATUS)) <= {"Swapped", "Conflict", "Review", "Not TG-263"}
    select_item(table_filter.category, "All")
    table_filter.text.text = "PAROTID_"
    click_heading(table, CURRENT)
    assert get_visible_texts(table, CURRENT) == ["lt par", "Parotid Right"]
    press_key(table, "Space")  # the selected row is hidden
    table_filter.text.clear()
    assert len(get_visible_texts(table, CURRENT)) == table.rowCount
    assert get_checked_names(table) == checked_names


def test_tick_all_reviews_takes_the_visible_reviews_and_no_conflict_or_clash(names, table):
    node, result = names.selector.currentNode(), names.review.result
    proposals = {"lt par": "Parotid_L", "Parotid Right": "Parotid_R", "chiasm": "OpticChiasm", "laringe": "Eye_L"}
    entries = (
        replace(entry, status="review", proposed_name=proposals[entry.name]) if entry.name in proposals else entry
        for entry in result
    )
    names._on_classified(replace(result, structures=tuple(entries)))
    initial_names = get_checked_names(table)
    names.table.filter.text.text = "parotid_"
    names.table.check_reviews_button.click()
    assert get_checked_names(table) - initial_names == {"lt par", "Parotid Right"}
    assert not names.table.check_reviews_button.enabled

    names.table.filter.text.clear()
    names.table.check_reviews_button.click()
    assert get_checked_names(table) & {"chiasm", "laringe", "Lens_L", "Lens_R"} == {"chiasm"}
    press_button(names, names.apply_button)
    assert {"Parotid_L", "OpticChiasm", "laringe"} <= set(get_segment_names(node).values())


def test_each_reason_that_needs_a_decision_is_shown_whole(names, table):
    def assert_captions_fit():
        metrics = qt.QFontMetrics(table.caption_font)
        for row, caption in enumerate(table.captions):
            rect = table.get_caption_rect(row)
            assert not caption or rect.contains(metrics.boundingRect(rect, qt.Qt.TextWordWrap, caption))

    assert table.captions[0] == names.table.entries[0].reason
    assert not table.captions[get_column_texts(table, CURRENT).index("lt par")]
    assert_captions_fit()
    names.table.all_reasons.click()
    table.window().resize(450, 860)
    process_events()
    assert all(entry.reason in caption for entry, caption in zip(names.table.entries, table.captions, strict=True))
    assert_captions_fit()


def test_25_rows_and_apply_fit_unless_the_vote_view_is_expanded(panel):
    names, table = panel.names, panel.names.table.view
    create_phantom_node(CONTOURS, 40)
    press_button(names, names.classify_button)

    def count_visible_rows():
        process_events()
        return sum(table.rowViewportPosition(r) + table.rowHeight(r) <= table.viewport().height for r in range(40))

    window = table.window()
    assert count_visible_rows() >= 25
    assert names.apply_button.mapTo(window, names.apply_button.rect.bottomLeft()).y() <= window.height
    names.votes_section.collapsed = False
    assert count_visible_rows() < 25
    assert names.votes.strip.mapTo(window, names.votes.strip.rect.bottomLeft()).y() <= window.height


def test_the_panel_shows_what_the_set_lacks_against_the_template(panel, names, table, tmp_path):
    (tmp_path / "protocol.txt").write_text("Parotid\nLens_L\nHeart\n")
    assert not names.template.widget.visible
    panel.paths["template"].edit.text = str(tmp_path / "protocol.txt")
    press_button(names, names.classify_button)
    assert names.template.widget.text == "Template: 2 of 4 present. Missing: Heart. In conflict: Lens_L."
    click_row(table, "Lens_L", CHECK)
    click_row(table, "Lens_R", CHECK)
    assert names.template.widget.text == "Template: 3 of 4 present. Missing: Heart."


def test_the_summary_names_the_trunk_frame(names):
    result = names.review.result
    names._on_classified(replace(result, anchors=(replace(result.anchors[0], kind="trunk organs", frame="trunk"),)))
    assert names.summary.text.endswith("Trunk frame.")
    assert names.anchor.structure.currentText.startswith("Automatic: trunk organs")


def test_a_row_without_a_name_cannot_be_checked(names, table):
    set_proposed_name(table, "lt par", "")
    click_row(table, "lt par", CHECK)
    assert "lt par" not in get_checked_names(table)


def test_a_stale_apply_is_a_sentence(names):
    node = names.selector.currentNode()
    before = get_segment_names(node)
    erase_one_voxel(get_segment(node, "lt par"))
    press_button(names, names.apply_button)
    assert get_status_text(names).startswith("“lt par” was edited")
    assert get_segment_names(node) == before


def test_names_are_never_markup(names, table):
    name = "<img src=x><b>bold"
    get_segment(names.selector.currentNode(), "lt par").SetName(name)
    press_button(names, names.classify_button)
    click_row(table, name)
    assert names.votes.explanation.textFormat == qt.Qt.PlainText
    assert "<img" not in table.item(table.currentRow(), CURRENT).toolTip()


def test_the_anchor_is_shown_and_can_be_overridden(names):
    node = names.selector.currentNode()
    assert names.anchor.structure.currentText == "Automatic: brain (“BRAIN”)"
    assert names.summary.text.endswith("Head frame.")
    assert [names.anchor.organ.itemText(i) for i in range(names.anchor.organ.count)] == list(load_model().anchor_organs)
    select_item(names.anchor.structure, "Hirnstamm")
    wait_until_idle(names)
    assert names.review.result.anchors[0].structure_ids == (get_segment_id(node, "Hirnstamm"),)
    assert (names.anchor.structure.currentText, names.anchor.organ.currentText) == ("Hirnstamm", "Brainstem")
    select_item(names.anchor.structure, "Automatic")
    wait_until_idle(names)
    assert names.review.result.anchors[0].structure_ids == (get_segment_id(node, "BRAIN"),)


def test_a_segment_of_no_known_organ_is_an_anchor_only_once_its_organ_is_selected(names):
    select_item(names.anchor.structure, "oral cavity")
    assert not names.status.is_busy
    select_item(names.anchor.organ, "Larynx")
    wait_until_idle(names)
    assert names.review.result.anchors[0].structure_ids == (
        get_segment_id(names.selector.currentNode(), "oral cavity"),
    )


def test_an_override_does_not_outlive_its_segment(names):
    select_item(names.anchor.structure, "Hirnstamm")
    wait_until_idle(names)
    node = names.selector.currentNode()
    node.RemoveSegment(get_segment_id(node, "Hirnstamm"))
    press_button(names, names.classify_button)
    assert names.anchor.structure.currentText.startswith("Automatic: brain")


def test_the_charts_answer_to_mouse_and_keyboard(names, table):
    names.votes_section.collapsed = False
    click_row(table, "lt par")
    assert "Geometry alone: Parotid_L (99%)" in names.votes.explanation.text
    stack, bars, strip = names.table.get_selected_entry().structure.stack, names.votes.bars, names.votes.strip
    assert get_views_center_lps_mm() == pytest.approx(stack.center_lps_mm)

    def get_shown_slice():
        assert get_views_center_lps_mm() == pytest.approx(stack.slice_centers_lps_mm[strip.slice_index])
        assert names.votes.readout.text.startswith(f"Slice {strip.slice_index + 1} of {len(stack)}")
        return strip.slice_index

    second_bar = 100, bars.line_height * 1.5
    move_mouse(bars, *second_bar)
    assert f"Other: 2 of {len(stack)} slices" in bars.toolTip
    assert [send_mouse_events(bars, *second_bar) or get_shown_slice() for _ in range(3)] == [0, 1, 0]
    assert [press_key(bars, name) or get_shown_slice() for name in ("Return", "Up", "Space", "Down")] == [1, 2, 3, 0]

    move_mouse(strip, strip.width - 6, 10)
    assert "Parotid_L 100%" in strip.toolTip
    send_mouse_events(strip, strip.width - 6, 10)
    assert get_shown_slice() == len(stack) - 1
    assert [press_key(strip, name) or get_shown_slice() for name in ("Home", "Left", "Right")] == [0, 0, 1]

    picture = names.votes.pictures[-1].pixmap.toImage().scaled(32, 32)
    pixels = [[qt.QColor(picture.pixel(x, y)) for x in range(32)] for y in range(32)]
    channels = [[[getattr(c, channel)() for c in row] for row in pixels] for channel in ("red", "green", "blue")]
    assert np.array_equal(channels, render_slice_windows(stack)[1])


def test_the_votes_become_a_table_node(names):
    layout = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLayoutNode")
    press_button(names, names.votes_button)
    assert layout.GetViewArrangement() == layout.SlicerLayoutFourUpTableView
    shown = slicer.mrmlScene.GetNodeByID(slicer.app.applicationLogic().GetSelectionNode().GetActiveTableID())
    row, entry = next((row, entry) for row, entry in enumerate(names.review.result) if entry.name == "lt par")
    assert shown.GetNumberOfRows() == len(names.review.result)
    assert {kind: shown.GetTable().GetValueByName(row, kind).ToInt() for kind in entry.votes} == entry.votes

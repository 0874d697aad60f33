"""The section that segments the salivary glands and checks existing ones."""

from functools import partial
from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from ..scene.logic import Logic
from ..scene.settings import EXISTING_GLANDS_ROLE, VOLUME_ROLE
from ..scene.views import is_in_scene
from . import controls
from .bindings import SettingsBindings
from .controls import ERROR, WARNING
from .first_use import ensure_packages
from .status import StatusLine

if TYPE_CHECKING:
    from ..glands import Comparison, Gland, GlandResult
    from ..scene.gland_check import GlandChecks
    from ..scene.glands import GlandSegmentation

WINDOW_COLUMN = 5


class GlandsSection:
    def __init__(self, logic: Logic, bindings: SettingsBindings) -> None:
        self._logic = logic
        self.drawn: GlandSegmentation | None = None
        self.status = StatusLine(self._update_widgets)
        self._create_widgets()
        self.widget = self._create_layout()
        self.table.connect("itemSelectionChanged()", self.status.wrap_action(self._center_views))
        self.cutoff.connect("valueChanged(int)", self.status.wrap_action(self._apply_cutoff))
        self.uncertainty.connect("toggled(bool)", self.status.wrap_action(self._update_overlay))
        bindings.connect_selector(self.selector, VOLUME_ROLE, self._clear_glands)
        bindings.connect_selector(self.existing, EXISTING_GLANDS_ROLE, self._clear_checks)
        bindings.connect_property(self.uncertainty, "checked", "gland_uncertainty")
        self._update_widgets()

    def _create_widgets(self) -> None:
        create_selector = controls.create_node_selector
        self.selector = create_selector("vtkMRMLScalarVolumeNode", _("A planning CT of the head and neck."))
        self.segment_button = self.status.create_button(
            _("Segment salivary glands"),
            _("Draw the parotid and submandibular glands as a new segmentation."),
            self._segment_glands,
        )
        controls.set_bold(self.segment_button)
        headings = [_("Gland"), _("Status"), _("cc"), _("Predicted\nDice"), _("Agree-\nment"), _("Window")]
        self.table = controls.create_table(headings, _("Glands drawn"))
        self.review_message = controls.MessageLabel()
        self.cutoff, self.cutoff_text = qt.QSlider(qt.Qt.Horizontal), qt.QLabel()
        self.cutoff.toolTip = _("How many networks must agree on a voxel. More makes the glands smaller.")
        self.cutoff.tickPosition, self.cutoff.pageStep = qt.QSlider.TicksBelow, 1
        self.uncertainty = controls.create_check_box(
            _("Show uncertainty"), _("Colour the CT where the networks disagree.")
        )
        self.existing = create_selector("vtkMRMLSegmentationNode", _("Your own contours. They are not changed."))
        self.compare_button = self.status.create_button(
            _("Compare"), _("Measure your glands against these."), self._compare_glands
        )
        headings = [_("Segment"), _("Result"), _("Yours\ncc"), _("Drawn\ncc"), _("Dice")]
        headings += [_("HD\nmm"), _("HD95\nmm"), _("Surface\nDice")]
        self.checks = controls.create_table(headings, _("Existing glands against those drawn"))

    def _create_layout(self) -> controls.Widget:
        options = controls.create_form(
            (_("Cut-off:"), controls.create_row(self.cutoff, self.cutoff_text, self.uncertainty)),
            (_("Compare with:"), controls.create_row(self.existing, self.compare_button)),
        )
        self._results = controls.create_column(self.table, self.review_message.widget, options, self.checks)
        selection = controls.create_form((_("CT:"), self.selector))
        return controls.create_column(selection, self.segment_button, self._results, self.status.widget)

    def _update_widgets(self) -> None:
        if self.drawn and not is_in_scene(self.drawn.node):
            self.drawn = None
        is_idle, existing = not self.status.is_busy, self.existing.currentNode()
        self._results.visible, self._results.enabled = bool(self.drawn), is_idle
        self.checks.visible = self.checks.rowCount > 0
        self.segment_button.enabled = is_idle and bool(self.selector.currentNode())
        self.compare_button.enabled = bool(self.drawn and existing and existing is not self.drawn.node)

    def _clear_glands(self) -> None:
        self.drawn = None
        self.status.cancel_job()
        self.status.show_message("")
        self._clear_checks()

    def _clear_checks(self) -> None:
        if self.drawn:
            self.status.cancel_job()
            self.status.show_message("")
        self.checks.setRowCount(0)
        self._update_widgets()

    def _segment_glands(self) -> None:
        ensure_packages()
        if self.drawn:
            self.drawn.show_uncertainty(False)
        self._clear_glands()
        self.status.start_job(self._logic.prepare_glands(self.selector.currentNode()), self._show_glands)

    def _show_glands(self, result: "GlandResult") -> None:
        self.drawn = drawn = self._logic.add_glands(self.selector.currentNode(), result)
        tints = [None if gland.status == "found" else WARNING for gland in result]
        controls.fill_table(self.table, list(map(_format_gland, result)), tints)
        reasons = [f"{gland.name}: {gland.reason}" for gland in result if gland.status != "found"]
        self.review_message.show_message("\n".join(reasons), WARNING)
        for row, gland in enumerate(result):
            if gland.volume_cc:
                tooltip = _("Show the CT in the window that was chosen for this gland.")
                button = self.status.create_button(str(gland.window), tooltip, partial(drawn.show_window, gland.name))
                self.table.setCellWidget(row, WINDOW_COLUMN, button)
        self.cutoff.blockSignals(True)
        self.cutoff.minimum, self.cutoff.maximum, self.cutoff.value = 1, result.members, drawn.cutoff
        self.cutoff.blockSignals(False)
        self._show_cutoff()
        self._update_overlay()
        self._update_widgets()
        if self.compare_button.enabled:
            self._compare_glands()

    def _show_cutoff(self) -> None:
        self.cutoff_text.text = _("{votes} of {members}").format(votes=self.cutoff.value, members=self.cutoff.maximum)

    def _center_views(self) -> None:
        rows = self.table.selectionModel().selectedRows()
        if self.drawn and rows:
            self.drawn.center_views(self.table.item(rows[0].row(), 0).text())

    def _apply_cutoff(self) -> None:
        assert self.drawn
        self._logic.configure(gland_cutoff=self.cutoff.value)
        self._show_cutoff()
        self.checks.setRowCount(0)
        names = ", ".join(self.drawn.set_cutoff(self.cutoff.value))
        self.status.show_message(names and _("Left as you edited them: {names}.").format(names=names), WARNING)

    def _update_overlay(self) -> None:
        if self.drawn:
            self.drawn.show_uncertainty(self.uncertainty.checked)

    def _compare_glands(self) -> None:
        assert self.drawn
        ensure_packages(self._logic.settings.profile)
        job = self._logic.prepare_gland_check(self.drawn, self.existing.currentNode())
        self.status.start_job(job, self._show_checks)

    def _show_checks(self, checks: "GlandChecks") -> None:
        tints = [ERROR if check.is_side_swapped else WARNING if check.outlier else None for _name, check in checks]
        controls.fill_table(self.checks, [[name, *_format_check(check)] for name, check in checks], tints)
        outliers = "\n".join(f"{name}: {check.reason}" for name, check in checks if check.outlier)
        message = outliers if checks else _("That segmentation has no salivary gland to compare.")
        self.status.show_message(message, ERROR if ERROR in tints else WARNING)


def _format_gland(gland: "Gland") -> list[str]:
    statuses = {"found": _("Found"), "review": _("Review"), "not found": _("Not found")}
    figures = _format_number(gland.volume_cc, 1), _format_number(gland.predicted_dice, 2)
    agreement = _format_number(gland.agreement, 2) if gland.volume_cc else ""
    return [gland.name, statuses[gland.status], *figures, agreement, ""]


def _format_check(check: "Comparison") -> list[str]:
    result = _("Swapped") if check.is_side_swapped else _("Outlier") if check.outlier else _("Usual")
    cells = [result, _format_number(check.existing_volume_cc, 1), _format_number(check.drawn_volume_cc, 1)]
    if (overlap := check.overlap) is None:
        return cells + [""] * 4
    distances = f"{overlap.hausdorff_mm:.1f}", f"{overlap.hd95_mm:.1f}"
    return [*cells, f"{overlap.dice:.2f}", *distances, f"{overlap.surface_dice:.2f}"]


def _format_number(value: float | None, decimal_count: int) -> str:
    return "" if value is None else f"{value:.{decimal_count}f}"

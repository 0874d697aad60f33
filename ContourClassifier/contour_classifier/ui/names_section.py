"""The main section: classify a segmentation, review the proposals, apply or revert them."""

from pathlib import Path

from slicer.i18n import tr as _

from ..io.atomic import inherit_permissions
from ..result import Result
from ..scene import rtstruct, tables, tags
from ..scene.apply import read_original_labels
from ..scene.logic import Logic
from ..scene.report import find_input_files
from ..scene.review import ReviewState
from ..scene.segments import get_segments
from ..scene.settings import SEGMENTATION_ROLE, Settings
from . import controls
from .anchor_picker import AnchorPicker, describe_frame
from .bindings import SegmentObserver, SettingsBindings
from .controls import ERROR, WARNING
from .first_use import ensure_packages
from .review_table import ReviewTable
from .status import StatusLine
from .template_summary import TemplateSummary
from .votes import VotesView


class NamesSection:
    def __init__(self, logic: Logic, bindings: SettingsBindings) -> None:
        self._logic = logic
        self._configuration: tuple[str, ...] = ()
        self.review: ReviewState | None = None
        self.status = StatusLine(self._update_widgets)
        self.selector = controls.create_node_selector("vtkMRMLSegmentationNode", _("The structures to name."))
        self._create_buttons()
        self.configuration, self.summary = controls.create_label(), controls.create_label()
        self.name_message, self.template = controls.MessageLabel(), TemplateSummary()
        self.anchor = AnchorPicker(self.status.wrap_action(self._start_classification))
        self.votes = VotesView()
        self.table = ReviewTable(self.votes.show_entry, self._update_widgets)
        self.widget = self._create_layout()
        self._segment_observer = SegmentObserver(self._update_widgets)
        bindings.connect_selector(self.selector, SEGMENTATION_ROLE, self._clear_review)
        bindings.listeners.append(self._on_settings_changed)
        self._clear_review()

    def _create_buttons(self) -> None:
        create = self.status.create_button
        self.example_button = create(_("Load example"), _("Make a phantom with messy names."), self._load_example)
        self.classify_button = create(
            _("Classify structures"),
            _("Propose a TG-263 name for each segment. Nothing changes yet."),
            self._classify_node,
        )
        self.apply_button = create(
            _("Apply"), _("Give the ticked segments their names and terminology."), self._apply_names
        )
        self.revert_button = create(
            _("Revert"),
            _("Restore the names, terminology and colours from before the first Apply."),
            self._revert_names,
        )
        self.votes_button = create(_("Votes table"), _("Show the votes of all segments as a table."), self._show_votes)
        self.report_button = create(_("Save report…"), _("Save this table as CSV or JSON."), self._save_report)
        self.copy_button = create(
            _("Save RTSTRUCT copy…"),
            _("Save a copy of the RTSTRUCT that this was imported from, with the present names and the same contours."),
            self._save_copy,
        )
        self.revert_button.setMinimumWidth(
            controls.measure_text_width(self.revert_button, self.revert_button.text) + 12
        )
        controls.set_bold(self.classify_button, self.apply_button)

    def _create_layout(self) -> controls.Widget:
        evidence = controls.create_column(self.votes.widget, controls.create_row(self.anchor.widget, self.votes_button))
        self.votes_section = controls.create_collapsed_section(_("Votes and anchor"), evidence)
        self.votes_section.connect("contentsCollapsed(bool)", lambda collapsed: self.table.set_compact(not collapsed))
        self._results = controls.create_column(
            self.summary, self.table.widget, self.name_message.widget, self.template.widget, stretch_index=1
        )
        classify_row = controls.create_row(self.classify_button, self.configuration)
        classify_row.layout().setStretch(1, 1)
        return controls.create_column(
            controls.create_form((_("Segmentation:"), controls.create_row(self.selector, self.example_button))),
            classify_row,
            self._results,
            controls.create_row(self.apply_button, self.revert_button, self.report_button, self.copy_button),
            self.status.widget,
            self.votes_section,
            stretch_index=2,
        )

    def _update_widgets(self) -> None:
        node, review, is_idle = self.selector.currentNode(), self.review, not self.status.is_busy
        segments = get_segments(node).values() if node else ()
        errors = list(review.find_errors().values()) if review else []
        if errors:
            self.name_message.show_message(errors[0], ERROR)
        else:
            conflicts = review.find_conflicts().values() if review else ()
            consequence = _("Apply writes it, and the row stays a conflict.")
            self.name_message.show_message("\n".join(f"{text} {consequence}" for text in conflicts), WARNING)
        self.template.show_review(review)
        self._results.visible = self.votes_section.visible = bool(review)
        policy = self.widget.sizePolicy
        policy.setVerticalStretch(int(bool(review)))  # the table takes the panel's remaining height
        self.widget.sizePolicy = policy
        checked_count = len(review.checked_ids) if review else 0
        self.apply_button.text = _("Apply ({count})").format(count=checked_count) if checked_count else _("Apply")
        self.apply_button.enabled = is_idle and checked_count > 0 and not errors
        self.classify_button.enabled = is_idle and bool(node)
        self.anchor.widget.enabled = self.example_button.enabled = is_idle
        self.revert_button.enabled = is_idle and any(map(tags.has_original, segments))
        self.votes_button.enabled = self.report_button.enabled = is_idle and bool(review)
        self.copy_button.enabled = is_idle and bool(node and rtstruct.get_roi_numbers(node))

    def _on_settings_changed(self, settings: Settings) -> None:
        """Show the profile and the model in use. A result that was computed with others is discarded."""
        lines = [_("Profile: {name}").format(name=Path(settings.profile).name or _("none (TG-263)"))]
        lines += [_("Classifier: {name}").format(name=Path(settings.model).name)] if settings.model else []
        self.configuration.text = "\n".join(lines)
        self.configuration.toolTip = controls.escape_tooltip(settings.profile or _("Choose a profile under Settings."))
        previous, self._configuration = self._configuration, (settings.profile, settings.template, settings.model)
        if previous != self._configuration and (self.review or self.status.is_busy):
            self._clear_review()
            self.status.show_message(_("The settings changed: classify again."), WARNING)

    def _clear_review(self) -> None:
        """Discard the result, and cancel the job that is computing one."""
        self.status.cancel_job()
        self.status.show_message("")
        self.review = None
        self.table.clear_rows()
        self._segment_observer.set_node(self.selector.currentNode())
        self._update_widgets()

    def _load_example(self) -> None:
        self.selector.setCurrentNode(self._logic.load_example())

    def _classify_node(self) -> None:
        self.anchor.reset_override()
        self._start_classification()

    def _start_classification(self) -> None:
        self.review = None
        ensure_packages(self._logic.settings.profile, self._logic.settings.template)
        self.template.template = self._logic.load_template()
        job = self._logic.prepare_classification(self.selector.currentNode(), anchor=self.anchor.get_override())
        self.status.start_job(job, self._on_classified)

    def _on_classified(self, result: Result) -> None:
        self._show_review(ReviewState(result))
        template_notices = self.template.template.notices if self.template.template else ()
        self.status.show_message("\n".join([*result.profile.notices, *template_notices]), WARNING)

    def _show_review(self, review: ReviewState) -> None:
        node = self.selector.currentNode()
        colors = {segment_id: segment.GetColor() for segment_id, segment in get_segments(node).items()}
        original_names = {segment_id: label.name for segment_id, label in read_original_labels(node).items()}
        self.summary.text = f"{review.result.summary()}. {describe_frame(review.result)}"
        self.anchor.show_result(review.result, self._logic.get_anchor_organs())
        self.table.show_review(review, colors, original_names)
        self.review = review  # last, so that Apply is never enabled for rows that are not shown
        self._update_widgets()

    def _apply_names(self) -> None:
        assert self.review
        node, result = self.selector.currentNode(), self.review.result
        names = self._logic.apply(node, result, self.review.get_accepted_names())
        remaining = ReviewState(self._logic.update_result(node, result))
        remaining.checked_ids.clear()  # a rename that the user unchecked stays unchecked
        self._show_review(remaining)
        self.status.show_message(_("Names applied: {count}. Revert takes them back.").format(count=len(names)))

    def _revert_names(self) -> None:
        node = self.selector.currentNode()
        names = self._logic.revert(node)
        if self.review:
            self._show_review(ReviewState(self._logic.update_result(node, self.review.result)))
        self.status.show_message(_("Names restored: {count}.").format(count=len(names)))

    def _show_votes(self) -> None:
        assert self.review
        tables.show_table(self._logic.votes_table(self.review.result))

    def _save_report(self) -> None:
        assert self.review
        file_filter = _("Spreadsheet (*.csv);;JSON (*.json)")
        if path := controls.select_output_file(self.widget, _("Save report"), "structures.csv", file_filter):
            with inherit_permissions(*find_input_files(self.selector.currentNode())):
                self._logic.save_report(self.review.result, path, overwrite=True)
            self.status.show_message(_("Saved {file}.").format(file=Path(path).name))

    def _save_copy(self) -> None:
        node, parent = self.selector.currentNode(), self.widget
        source_path = rtstruct.find_source_file(node) or controls.select_input_file(parent, _("Find the RTSTRUCT"))
        path = source_path and controls.select_output_file(parent, _("Save the copy"), "RS.renamed.dcm", "*.dcm")
        if path:
            message = _("Saved {file}.").format(file=Path(path).name)
            job = rtstruct.prepare_copy(node, Path(source_path), Path(path), overwrite=True)
            self.status.start_job(job, lambda notices: self.status.show_message(" ".join([message, *notices])))

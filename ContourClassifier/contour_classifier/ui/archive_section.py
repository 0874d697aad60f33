"""The section that curates a directory of exported patients."""

from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from ..scene.logic import Logic
from . import controls
from .bindings import SettingsBindings
from .first_use import ensure_packages, prompt_install
from .status import StatusLine

if TYPE_CHECKING:
    from ..batch import Summary


class ArchiveSection:
    def __init__(self, logic: Logic, bindings: SettingsBindings) -> None:
        self._logic = logic
        self._summary: Summary | None = None
        self._has_prompted = False
        self.status = StatusLine(self._update_widgets)
        self._create_fields()
        self._create_buttons()
        self.widget = controls.create_column(
            controls.create_form(
                (_("Archive:"), self.input_directory.widget),
                (_("Output:"), self.output_directory.widget),
                (_("Decisions:"), self.decisions.widget),
                (_("Save profile:"), self.saved_profile.widget),
                ("", controls.create_row(self.dry_run, self.full_names, stretch_index=1)),
                ("", controls.create_row(self.glands, self.add_glands, stretch_index=1)),
            ),
            self.run_button,
            controls.create_row(self.report_button, self.directory_button, self.profile_button, stretch_index=None),
            self.status.widget,
        )
        bindings.connect_property(self.input_directory.edit, "text", "archive_input_directory")
        bindings.connect_property(self.output_directory.edit, "text", "archive_output_directory")
        bindings.connect_property(self.dry_run, "checked", "archive_dry_run")
        bindings.connect_property(self.glands, "checked", "archive_glands")
        bindings.listeners.append(lambda _settings: self._update_widgets())

    def _create_fields(self) -> None:
        self.input_directory = controls.PathField(
            _("Exported patients"), _("Searched for structure sets, and never changed.")
        )
        self.output_directory = controls.PathField(
            _("A new folder"), _("Gets the renamed copies, the report and the audit log.")
        )
        table_filter = _("Table (*.csv *.xlsx)")
        self.decisions = controls.PathField(
            _("Optional"), _("The file downloaded from the report, or a table with your decisions."), table_filter
        )
        self.saved_profile = controls.PathField(
            _("Optional"),
            _("Where to save the decisions on spellings as a naming profile."),
            table_filter,
            "profile.csv",
        )
        self.full_names = controls.create_check_box(
            _("Full names in the report"), _("Show names and paths unmasked. The report is then patient data.")
        )
        self.add_glands = controls.create_check_box(
            _("Add drawn glands"), _("Also write a copy of each RTSTRUCT that holds the drawn glands.")
        )
        self.dry_run = controls.create_check_box(_("Dry run"), _("Write the report, but no copies."))
        self.glands = controls.create_check_box(
            _("Check glands"), _("Also draw and check the glands where there is a CT.")
        )

    def _create_buttons(self) -> None:
        create = self.status.create_button
        self.run_button = create(
            _("Curate archive"),
            _("Classify every structure set, with the profile and template of Settings. A stopped run resumes."),
            self._start_run,
        )
        self.report_button = create(_("Open report"), _("Review in your web browser."), self._open_report)
        self.directory_button = create(_("Open folder"), _("Show the copies and the tables."), self._open_directory)
        self.profile_button = create(_("Use profile"), _("Use the saved profile from now on."), self._select_profile)
        controls.set_bold(self.run_button)

    def _update_widgets(self) -> None:
        summary = None if self.status.is_busy else self._summary
        has_directories = bool(self.input_directory.edit.text and self.output_directory.edit.text)
        self.run_button.enabled = has_directories and not self.status.is_busy
        self.report_button.enabled = self.directory_button.enabled = summary is not None
        saved_profile = summary and summary.saved_profile
        self.profile_button.enabled = bool(saved_profile) and str(saved_profile) != self._logic.settings.profile

    def _start_run(self) -> None:
        settings = self._logic.settings
        decisions_path, profile_path = self.decisions.edit.text, self.saved_profile.edit.text
        ensure_packages(settings.profile, settings.template, decisions_path, profile_path)
        if not self._has_prompted:  # without them, the run lists NIfTI sets as failed, and writes its tables as CSV
            self._has_prompted = True
            prompt_install("nibabel", "openpyxl")
        job = self._logic.prepare_archive(
            self.input_directory.edit.text,
            self.output_directory.edit.text,
            dry_run=self.dry_run.checked,
            glands=self.glands.checked,
            add_glands=self.add_glands.checked,
            decisions=decisions_path or None,
            save_profile=profile_path or None,
            show_names=self.full_names.checked,
            show_paths=self.full_names.checked,
        )
        self.status.start_job(job, self._show_summary)

    def _show_summary(self, summary: "Summary") -> None:
        self._summary = summary
        self.status.show_message(str(summary), controls.INFO if summary.ok else controls.WARNING)

    def _open_report(self) -> None:
        assert self._summary
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._summary.report)))

    def _open_directory(self) -> None:
        assert self._summary and self._summary.report
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._summary.report.parent)))

    def _select_profile(self) -> None:
        assert self._summary
        self._logic.configure(profile=self._summary.saved_profile)

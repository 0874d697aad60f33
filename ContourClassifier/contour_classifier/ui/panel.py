"""The module's panel: its sections, one under another."""

from slicer.i18n import tr as _

from ..scene.logic import Logic
from . import controls
from .archive_section import ArchiveSection
from .bindings import SettingsBindings
from .glands_section import GlandsSection
from .names_section import NamesSection


class Panel:
    def __init__(self, logic: Logic, layout: controls.Widget) -> None:
        self._bindings = bindings = SettingsBindings()
        self.names = NamesSection(logic, bindings)
        self.glands = GlandsSection(logic, bindings)
        self.archive = ArchiveSection(logic, bindings)
        self.sections = {
            "glands": controls.create_collapsed_section(_("Salivary glands"), self.glands.widget),
            "archive": controls.create_collapsed_section(_("Archive"), self.archive.widget),
            "settings": controls.create_collapsed_section(_("Settings"), self._create_settings_form()),
        }
        for widget in (self.names.widget, *self.sections.values()):
            layout.addWidget(widget)
        layout.addStretch(0)
        bindings.start_observing()

    def close_sections(self) -> None:
        for section in (self.names, self.glands, self.archive):
            section.status.stop_job()
        self._bindings.stop_observing()

    def _create_settings_form(self) -> controls.Widget:
        table_filter, model_tooltip = _("Table (*.csv *.xlsx)"), _("A folder that “contour-classifier train” wrote.")
        self.paths = {
            "profile": controls.PathField("TG-263", _("Your clinic's own spellings."), table_filter),
            "template": controls.PathField(_("None"), _("The structures that a protocol requires."), table_filter),
            "model": controls.PathField(_("Bundled"), model_tooltip),
            "gland_model": controls.PathField(_("Bundled"), model_tooltip),
        }
        for field, path_field in self.paths.items():
            self._bindings.connect_property(path_field.edit, "text", field)
        self.colors = controls.create_check_box(_("Standard colours"), _("Apply also gives each organ its own colour."))
        self._bindings.connect_property(self.colors, "checked", "standard_colours")
        titles = _("Naming profile:"), _("Template:"), _("Classifier:"), _("Gland model:")
        rows = zip(titles, (path_field.widget for path_field in self.paths.values()), strict=True)
        return controls.create_form(*rows, ("", self.colors))

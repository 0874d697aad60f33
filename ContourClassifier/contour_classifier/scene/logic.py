"""The module's operations, without any widget.

Slicer imports this file at start-up, so each method imports what it needs. A `prepare_` method captures its input from
the scene and returns a job, which takes a progress callback and may run on any thread.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer

from ..errors import InputError
from ..progress import Progress, ignore_progress
from . import requirements, settings

if TYPE_CHECKING:
    from ..api import AnyPath
    from ..batch import Summary
    from ..glands import GlandResult
    from ..naming import Profile
    from ..result import Result
    from ..template import Template, TemplateMatch
    from .frames import Node
    from .gland_check import GlandChecks
    from .glands import GlandSegmentation

READ_PROGRESS_FRACTION = 0.25


class Logic:
    """The operations of the panel, for scripts. Bad input raises `InputError` and changes nothing.

    >>> logic = Logic()
    >>> node = logic.load_example()
    >>> names = logic.apply(node, logic.classify(node))
    >>> "Parotid_L" in names.values()
    True
    >>> "lt par" in logic.revert(node).values()
    True
    """

    @property
    def settings(self) -> settings.Settings:
        """The settings that the panel and the console share."""
        return settings.load_settings()

    def configure(self, **changes: Any) -> None:
        """Change settings. The paths of the profile, the template and the models persist across sessions.

        Args:
            **changes: New values for fields of `settings`. A path of "" selects the default.

        >>> Logic().configure(standard_colours=True, profile="")
        """
        for field in changes.keys() & settings.APPLICATION_KEYS.keys():
            changes[field] = changes[field] and Path(changes[field]).absolute()
        settings.save_settings(**changes)

    def install_runtime(self) -> None:
        """Install ONNX Runtime if it is missing. No other package is installed or replaced."""
        requirements.install_package(requirements.RUNTIME)

    def install_package(self, name: str) -> None:
        """Install an optional package if it is missing.

        Args:
            name: "nibabel", for NIfTI files in an archive, or "openpyxl", for Excel workbooks.
        """
        requirements.install_package(name)

    def load_example(self) -> Node:
        """Return a new segmentation node: a head-and-neck phantom with non-standard names."""
        from .example import add_example

        return add_example()

    def load_profile(self) -> Profile:
        """Return the naming profile of the settings; without one, plain TG-263."""
        from ..naming import as_profile

        return as_profile(self.settings.profile)

    def load_template(self) -> Template | None:
        """Return the template of the settings, or None without one."""
        from ..template import read_template

        return read_template(Path(self.settings.template), self.load_profile()) if self.settings.template else None

    def get_anchor_organs(self) -> tuple[str, ...]:
        """Return the organs that the `anchor` of `classify` may name, for the model of the settings."""
        from ..classifier.model import load_model

        return load_model(Path(self.settings.model) if self.settings.model else None).anchor_organs

    def classify(
        self, node: Node, anchor: Mapping[str, str] | None = None, progress: Progress = ignore_progress
    ) -> Result:
        """Propose a name for each segment, changing nothing.

        Args:
            node: A segmentation node.
            anchor: Segment ID → organ, to position the reference frame manually.
            progress: Called with the completed fraction. Raising from it cancels.

        >>> logic = Logic()
        >>> next(entry.organ for entry in logic.classify(logic.load_example()) if entry.name == "lt par")
        'Parotid_L'
        """
        return self.prepare_classification(node, anchor)(progress)

    def classify_scene(self) -> dict[Node, Result]:
        """Classify each segmentation node of the scene separately, and return the results by node."""
        nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        return {node: self.classify(node) for node in nodes if not node.GetHideFromEditors()}

    def prepare_classification(self, node: Node, anchor: Mapping[str, str] | None) -> Callable[[Progress], Result]:
        requirements.check_requirements()
        from ..api import classify
        from .read import SegmentationSnapshot
        from .rtstruct import read_interpreted_types

        snapshot, model, profile = SegmentationSnapshot(node), self.settings.model, self.load_profile()
        interpreted_types = read_interpreted_types(node)

        def classify_snapshot(progress: Progress) -> Result:
            structures = snapshot.read_structures(lambda fraction: progress(READ_PROGRESS_FRACTION * fraction))
            return classify(
                (replace(s, interpreted_type=interpreted_types.get(s.id, "")) for s in structures),
                model=model,
                profile=profile,
                anchor=anchor,
                progress=lambda fraction: progress(1 - (1 - READ_PROGRESS_FRACTION) * (1 - fraction)),
            )

        return classify_snapshot

    def apply(self, node: Node, result: Result, names: Mapping[str, str] | None = None) -> dict[str, str]:
        """Rename segments, all or none, and return the names written by segment ID.

        Args:
            node: The segmentation node that was classified.
            result: What `classify` returned for it.
            names: The names to write, by segment ID. None applies every entry whose status is `rename`.
        """
        from .apply import apply_names

        names = result.renames() if names is None else names
        return apply_names(node, result, names, self.settings.standard_colours)

    def revert(self, node: Node) -> dict[str, str]:
        """Restore the names, terminology and colors of `node` from before the first `apply`.

        Returns:
            The restored names by segment ID.
        """
        from .apply import revert_names

        return revert_names(node)

    def update_result(self, node: Node, result: Result) -> Result:
        """Return `result` with proposals for the current segment names of `node`. No network runs."""
        from ..geometry import StructureSet
        from ..result import create_structure_results
        from .segments import get_segment_names

        names = get_segment_names(node)
        structures = StructureSet(tuple(replace(e.structure, name=names.get(e.id, e.name)) for e in result))
        predictions = {entry.id: entry.prediction for entry in result if entry.prediction}
        return replace(result, structures=create_structure_results(structures, predictions, result.profile))

    def check_template(self, result: Result, names: Mapping[str, str] | None = None) -> list[TemplateMatch]:
        """Return, for each name that the template requires, whether it is present, empty, missing or in conflict.

        Args:
            result: What `classify` returned.
            names: The renames to assume, as for `apply`.
        """
        template = self.load_template()
        if template is None:
            raise InputError("No template is set: call configure(template=...) first.")
        return template.check_result(result, names)

    def votes_table(self, result: Result) -> Node:
        """Return a new table node with the vote counts of each segment of `result`."""
        from .tables import add_votes_table

        return add_votes_table(result, "Votes")

    def save_report(self, result: Result, path: AnyPath, overwrite: bool = False) -> None:
        """Write `result` to `path`, a `.csv` or `.json` file. Replacing a file needs `overwrite`."""
        from .report import save_report

        save_report(result, Path(path), overwrite)

    def save_renamed_rtstruct(
        self, node: Node, out: AnyPath, source: AnyPath | None = None, overwrite: bool = False
    ) -> list[str]:
        """Copy the RTSTRUCT that `node` was imported from, with the current segment names.

        Args:
            node: A segmentation node that SlicerRT imported. Edited or added contours are refused.
            out: The path of the copy.
            source: The imported file; needed only if it is not in Slicer's DICOM database.
            overwrite: Whether an existing `out` may be replaced. `source` never is.

        Returns:
            Notices about the copy.
        """
        requirements.check_slicer_version()
        from .rtstruct import prepare_copy

        return prepare_copy(node, Path(source) if source else None, Path(out), overwrite)(ignore_progress)

    def segment_glands(self, volume_node: Node, progress: Progress = ignore_progress) -> Node:
        """Return a new segmentation node with the salivary glands of the CT `volume_node`.

        The reason for each gland that is missing or needs a review is logged as a warning.
        """
        glands = self.draw_glands(volume_node, progress)
        for gland in glands.result:
            if gland.status != "found":
                logging.warning("%s (%s): %s", gland.name, gland.status, gland.reason)
        return glands.node

    def draw_glands(self, volume_node: Node, progress: Progress = ignore_progress) -> GlandSegmentation:
        """Like `segment_glands`, but return the votes, the windows and an adjustable cut-off with the `.node`."""
        return self.add_glands(volume_node, self.prepare_glands(volume_node)(progress))

    def prepare_glands(self, volume_node: Node) -> Callable[[Progress], GlandResult]:
        requirements.check_requirements()
        from .glands import prepare_glands

        return prepare_glands(volume_node, self.settings.gland_model)

    def add_glands(self, volume_node: Node, result: GlandResult) -> GlandSegmentation:
        from .glands import GlandSegmentation

        return GlandSegmentation(volume_node, result, self.settings.gland_cutoff)

    def check_glands(self, drawn: GlandSegmentation, node: Node) -> GlandChecks:
        """Compare the salivary glands of the segmentation `node` with `drawn`, which `draw_glands` returned.

        Returns:
            Each gland's segment name, with its overlap, both volumes and any swap of sides.
        """
        return self.prepare_gland_check(drawn, node)(ignore_progress)

    def prepare_gland_check(self, drawn: GlandSegmentation, node: Node) -> Callable[[Progress], GlandChecks]:
        from .gland_check import prepare_check

        return prepare_check(drawn, node, self.prepare_classification(node, anchor=None))

    def curate_archive(
        self, folder: AnyPath, out: AnyPath, progress: Progress = ignore_progress, **options: Any
    ) -> Summary:
        """Write a renamed copy of every structure set of an archive, and a report.

        Args:
            folder: The archive's directory, which is only read.
            out: The output directory.
            progress: Called with the completed fraction. Raising from it cancels.
            **options: Those of `contour_classifier.curate_archive`. The settings give their defaults.
        """
        return self.prepare_archive(folder, out, **options)(progress)

    def prepare_archive(
        self, input_directory: AnyPath, output_directory: AnyPath, **options: Any
    ) -> Callable[[Progress], Summary]:
        requirements.check_requirements()
        from ..batch import curate_archive

        options = {field: getattr(self.settings, field) or None for field in ("model", "profile", "template")} | options
        return lambda progress: curate_archive(input_directory, output_directory, progress=progress, **options)

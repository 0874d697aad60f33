"""Display of the reference frame and its anchor, and selection of another anchor."""

from collections.abc import Callable, Sequence

from slicer.i18n import tr as _

from ..classifier.anchor import Anchor
from ..result import Result
from . import controls


class AnchorPicker:
    """`on_change` is called when the user selects another anchor."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._organs: dict[str, str | None] = {}
        self.structure = controls.create_combo_box(
            _("Positions are measured from this. Choose a segment to override it.")
        )
        self.organ = controls.create_combo_box(_("The organ that the chosen segment is."))
        self.structure.connect("activated(int)", self._on_structure_selected)
        self.organ.connect("activated(int)", lambda _index: on_change())
        self.widget = controls.create_form((_("Anchor:"), controls.create_row(self.structure, self.organ)))

    def get_override(self) -> dict[str, str] | None:
        """Return the user's selection as the `anchor` argument of `classify`."""
        index, organ = self.structure.currentIndex, self.organ.currentText
        return {self.structure.itemData(index): organ} if index > 0 and organ else None

    def reset_override(self) -> None:
        self.structure.clear()

    def show_result(self, result: Result, anchor_organs: Sequence[str]) -> None:
        """List the structures of `result`, and `anchor_organs`, with which the model can position a frame."""
        override, organ = self.get_override(), self.organ.currentText
        entries = [entry for entry in result if entry.prediction]
        self._organs = {entry.id: entry.organ for entry in entries}
        self.organ.clear()
        self.organ.addItems(list(anchor_organs))
        self.organ.currentText, self.organ.visible = organ, bool(override)
        self.structure.clear()
        automatic = _("Automatic") if override else _("Automatic: {anchor}").format(anchor=_describe_anchor(result))
        self.structure.addItem(automatic)
        for entry in entries:
            self.structure.addItem(entry.name, entry.id)
        self.structure.currentIndex = max(self.structure.findData(*override), 0) if override else 0

    def _on_structure_selected(self, index: int) -> None:
        self.organ.currentIndex = self.organ.findText(self._organs.get(self.structure.itemData(index)) or "")
        self.organ.visible = index > 0
        if index == 0 or self.get_override():  # otherwise the user has yet to select the organ
            self._on_change()


def describe_frame(result: Result) -> str:
    """Return a sentence that names the reference frame of `result`."""
    anchor = _find_anchor(result)
    if anchor is None:
        return _("No reference frame: positions were not used.")
    return _("Trunk frame.") if anchor.frame == "trunk" else _("Head frame.")


def _describe_anchor(result: Result) -> str:
    anchor = _find_anchor(result)
    if anchor is None:
        return _("none found")
    kinds = {
        "brain": _("brain"),
        "eyes and brainstem": _("eyes and brainstem"),
        "other organs": _("other organs"),
        "trunk organs": _("trunk organs"),
    }
    names = ", ".join(f"“{entry.name}”" for entry in result if entry.id in anchor.structure_ids)
    return f"{kinds.get(anchor.kind, anchor.kind)} ({names})"


def _find_anchor(result: Result) -> Anchor | None:
    return next((anchor for anchor in result.anchors if anchor.structure_ids), None)

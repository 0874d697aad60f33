"""The evidence for the selected structure: the networks' decision, the votes, and the network input of one slice."""

import io

import numpy as np
import qt
from PIL import Image
from slicer.i18n import tr as _

from ..classifier.prediction import OrganPrediction
from ..geometry.window import render_slice_windows
from ..result import StructureResult
from ..scene import views
from . import controls
from .vote_charts import VoteBars, VoteStrip, describe_slice

PICTURE_PIXELS = 64


class VotesView:
    def __init__(self) -> None:
        self._entry: StructureResult | None = None
        self.explanation, self.readout = controls.create_label(), controls.create_label()
        self.bars, self.strip = VoteBars(self.show_slice), VoteStrip(self.show_slice)
        self.bars.accessibleName, self.strip.accessibleName = _("Votes for each class"), _("Vote of each slice")
        captions = (_("Below"), _("Slice"), _("Above"), _("Stack"))
        self.pictures = [qt.QLabel() for _caption in captions]
        figures = [_create_figure(picture, caption) for picture, caption in zip(self.pictures, captions, strict=True)]
        figure_row = controls.create_row(*figures, self.readout, stretch_index=len(figures))
        self._charts = controls.create_column(self.bars, self.strip, figure_row)
        self._charts.layout().setSpacing(2)
        self.widget = controls.create_column(self.explanation, self._charts)
        self.show_entry(None)

    def show_entry(self, entry: StructureResult | None) -> None:
        """Show `entry`, and center the slice views on it unless it is the segment shown already."""
        previous, self._entry = self._entry, entry
        self._charts.visible = bool(entry and entry.prediction)
        if entry is None:
            self.explanation.text = _("Select a row to see it and its votes.")
            return
        decision = _describe_prediction(entry.prediction) if entry.prediction else ""
        self.explanation.text = f"{entry.name}: {entry.reason}\n{decision}".strip()
        if (stack := entry.structure.stack) and not (previous and previous.structure.stack is stack):
            self._draw_slice(int(np.abs(stack.z_mm - stack.center_lps_mm[2]).argmin()))
            views.center_views(stack.center_lps_mm)

    def show_slice(self, index: int) -> None:
        views.center_views(self._draw_slice(index))

    def _draw_slice(self, index: int) -> np.ndarray:
        """Show the slice at `index` in the charts and pictures, and return its center."""
        assert self._entry
        prediction, stack = self._entry.prediction, self._entry.structure.stack
        assert prediction and stack
        self.bars.show_prediction(prediction, index)
        self.strip.show_prediction(prediction, index)
        self.readout.text = describe_slice(prediction, index)
        channels = render_slice_windows(stack, np.array([index]))[0]
        for picture, pixels in zip(self.pictures, (*channels, np.dstack(channels)), strict=True):
            picture.setPixmap(_create_pixmap(pixels))
        return stack.slice_centers_lps_mm[index]


def _describe_prediction(prediction: OrganPrediction) -> str:
    """Return the decision of the networks, and the other organs that a name may confirm."""
    organ = prediction.organ or _("none of the model's organs")
    sentences = [_("Geometry alone: {organ} ({confidence:.0%}).").format(organ=organ, confidence=prediction.confidence)]
    if alternatives := sorted(prediction.plausible_organs - {organ}):
        sentences.append(_("Also plausible: {organs}.").format(organs=", ".join(alternatives)))
    return " ".join([*sentences, prediction.note]).strip()


def _create_figure(picture: controls.Widget, text: str) -> controls.Widget:
    picture.toolTip = _(
        "What the network saw: this slice in green, its neighbours in red and blue. "
        "Pixels widen away from the centre, so large organs look square."
    )
    picture.setFixedSize(PICTURE_PIXELS, PICTURE_PIXELS)
    caption = qt.QLabel(text)
    caption.alignment = qt.Qt.AlignHCenter
    figure = controls.create_column(picture, caption)
    figure.layout().setSpacing(1)
    return figure


def _create_pixmap(pixels: np.ndarray) -> controls.Widget:
    file, pixmap = io.BytesIO(), qt.QPixmap()
    Image.fromarray(pixels).resize((PICTURE_PIXELS, PICTURE_PIXELS), Image.Resampling.NEAREST).save(file, "PPM")
    pixmap.loadFromData(qt.QByteArray(file.getvalue()))
    return pixmap

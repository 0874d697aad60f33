"""The confusion matrix as an image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..anatomy.organs import ORGAN_TABLE, OTHER
from ..io.atomic import create_atomic_file
from .scores import Outcome


def plot_confusion_matrix(outcomes: Sequence[Outcome], output_path: Path) -> None:
    """Write the matrix of the classes that occur in `outcomes`. A correct outcome is on the diagonal."""
    pairs = [(o.true_organ or OTHER, (o.true_organ if o.is_correct else o.predicted_organ) or OTHER) for o in outcomes]
    classes = [name for name in (*ORGAN_TABLE, OTHER) if any(name in pair for pair in pairs)]
    counts = np.zeros((len(classes), len(classes)), int)
    for true_class, predicted_class in pairs:
        counts[classes.index(true_class), classes.index(predicted_class)] += 1
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    figure = Figure((max(6, 0.25 * len(classes) + 1.5),) * 2, layout="constrained")
    axes = figure.subplots()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        color = "firebrick" if row != column else "white" if fractions[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color, size=7)
    axes.set_xticks(range(len(classes)), classes, rotation=90)
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="predicted", ylabel="true", title="Structures, with names hidden")
    with create_atomic_file(output_path) as temporary_path:
        figure.savefig(temporary_path, dpi=100)

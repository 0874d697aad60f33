"""Learning curves as an image."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ..io.atomic import create_atomic_file
from .checkpoint import CurvePoint


def plot_learning_curves(curves: Mapping[str, Sequence[Sequence[CurvePoint]]], metric_label: str, path: Path) -> None:
    """Write a PNG with one column for each title in `curves`, and one line for each of its networks."""
    figure = Figure((5 * len(curves), 6), layout="constrained")
    columns = figure.subplots(2, len(curves), sharex="col", squeeze=False).T
    for (loss_axes, metric_axes), (title, network_curves) in zip(columns, curves.items(), strict=True):
        for curve in network_curves:
            steps, losses, metrics, _ = zip(*curve, strict=True)
            loss_axes.semilogy(steps, losses, marker=".")
            metric_axes.plot(steps, metrics, marker=".")
        loss_axes.set(title=title, ylabel="training loss")
        metric_axes.set(xlabel="step", ylabel=metric_label)
    with create_atomic_file(path) as temporary_path:
        figure.savefig(temporary_path, dpi=100)

"""Learning curves."""

from collections.abc import Mapping
from typing import NamedTuple

from matplotlib.figure import Figure

from sfrl.core.state import Array
from sfrl.display import style


class Curve(NamedTuple):
    steps: Array  # [evaluation]
    values: Array  # [seed, evaluation]


def learning_curves(panels: Mapping[str, Mapping[str, Curve]]) -> Figure:
    """{what the panel measures: {a line's label: its curve}}."""
    figure, row = style.panels(len(panels))
    for axes, (measure, curves) in zip(row, panels.items(), strict=True):
        for label, curve in curves.items():
            style.curve(axes, *curve, label=style.literal(label))
        axes.set_ylabel(measure)
        if measure == "TD loss" and all((curve.values > 0).any() for curve in curves.values()):
            axes.set_yscale("log")
        style.transitions_axis(axes)
    style.legend(row[0])
    return figure

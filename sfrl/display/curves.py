"""Learning curves."""

from collections.abc import Mapping
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from sfrl.core.state import Array
from sfrl.display import style


class Curve(NamedTuple):
    steps: Array  # [evaluation]
    values: Array  # [seed, evaluation]


def learning_curves(
    panels: Mapping[str, Mapping[str, Curve]], colours: style.Colours | None = None
) -> Figure:
    """{what the panel measures: {a line's label: its curve}}."""
    colours = colours or style.colours(label for curves in panels.values() for label in curves)
    figure, row = style.panels(len(panels))
    for axes, (measure, curves) in zip(row, panels.items(), strict=True):
        for label, curve in curves.items():
            style.curve(axes, *curve, color=colours[label], label=style.literal(label))
        axes.set_ylabel(measure)
        if measure == "TD loss" and all((curve.values > 0).any() for curve in curves.values()):
            _logarithmic(axes)
        style.transitions_axis(axes)
    style.legend(figure)
    return figure


def _logarithmic(axes: Axes) -> None:
    """With labels in plain text, since typesetting the first formula takes a tenth of a second."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    if high < 100 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))

"""A result against the number that was swept."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from matplotlib.figure import Figure

from sfrl.display import style
from sfrl.display.statistics import Interval

MARKERS = "osD^vP<X>"
DASHES = ("-", "--", ":", "-.")
LOGARITHMIC_RATIO = 30


class Point(NamedTuple):
    x: float
    result: Interval
    colour: str
    diverged: bool


def sweep_figure(panels: Mapping[str, Mapping[str, Sequence[Point]]], swept: str) -> Figure:
    """{what the panel measures: {a line's label: its points, from left to right}}.

    Each point is a group and keeps its colour, so lines are told apart by marker and dashes.
    """
    figure, row = style.panels(len(panels))
    labels = dict.fromkeys(label for lines in panels.values() for label in lines)
    looks = dict(zip(labels, zip(cycle(MARKERS), cycle(DASHES)), strict=False))
    for axes, (measure, lines) in zip(row, panels.items(), strict=True):
        for label, points in lines.items():
            marker, dashes = looks[label]
            axes.plot(
                [point.x for point in points],
                [point.result.value for point in points],
                color="0.3",
                linewidth=1.2,
                marker=marker,
                linestyle=dashes,
                label=style.literal(label) if len(labels) > 1 else None,
            )
            for x, (mean, low, high), colour, diverged in points:
                axes.plot([x, x], [low, high], color=colour, marker="_", alpha=0.7)
                axes.plot(x, mean, marker, color=colour, markersize=7, zorder=3)
                if diverged:
                    axes.plot(x, mean, "kx", markersize=12, zorder=4, label="a seed diverged")
        xs = [point.x for points in lines.values() for point in points]
        if 0 < LOGARITHMIC_RATIO * min(xs) <= max(xs):
            axes.set_xscale("log")
        elif all(x == round(x) for x in xs):
            axes.locator_params("x", integer=True, nbins=6)
        axes.set(xlabel=style.literal(swept), ylabel=measure)
        axes.grid(True, alpha=0.3)
    style.legend(figure)
    return figure

"""What all figures share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sfrl.core.state import Array
from sfrl.display.statistics import mean_interval

LEFT, RIGHT, TOP, BOTTOM = 0.85, 0.2, 0.35, 0.55  # inches around a panel, for its labels
KEY_ROW, KEY_LETTER, KEY_HANDLE = 0.2, 0.075, 0.8  # inches

Colours = Mapping[str, str]
"""By a line's label. Whatever shares a label shares its colour, in every panel and figure."""


def colours(labels: Iterable[str]) -> Colours:
    unique = list(dict.fromkeys(labels))
    paired = colormaps["tab20"](np.r_[0:20:2, 1:20:2])  # the usual ten, then their paler twins
    palette = paired if len(unique) <= 20 else colormaps["turbo"](np.linspace(0, 1, len(unique)))
    return {label: to_hex(colour) for label, colour in zip(unique, palette, strict=False)}


def panels(count: int, size: tuple[float, float] = (5.0, 3.8)) -> tuple[Figure, list[Axes]]:
    """Axes in rows of up to three. pyplot is never used, so no display or global state is involved.

    The margins are fixed, since a layout engine would draw everything twice more.
    """
    rows = math.ceil(count / 3)
    columns, (width, height) = math.ceil(count / rows), size
    figure = Figure(figsize=(width * columns, height * rows))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=LEFT / (width * columns),
        right=1 - RIGHT / (width * columns),
        wspace=(LEFT + RIGHT) / (width - LEFT - RIGHT),
        hspace=(TOP + BOTTOM) / (height - TOP - BOTTOM),
    )
    _leave_below(figure, 0)
    for index in range(count):
        axes = figure.add_subplot(grid[index])
        axes.spines[["top", "right"]].set_visible(False)
        axes.ticklabel_format(axis="y", scilimits=(-3, 4))  # longer numbers would fill the margin
    return figure, figure.axes


def _leave_below(figure: Figure, inches: float) -> None:
    figure.set_figheight(height := figure.get_figheight() + inches)
    figure.subplots_adjust(bottom=(BOTTOM + inches) / height, top=1 - TOP / height)


def literal(name: str, length: int = 120) -> str:
    """A user's text as Matplotlib must be given it: not maths, and not a hidden `_label`."""
    name = name if len(name) <= length else name[: length // 2] + "…" + name[-length // 2 :]
    return (" " * name.startswith("_") + name).replace("$", r"\$")


def legend(figure: Figure, gap: float = 0) -> None:
    """One key to the labelled lines in any of the `panels`, `gap` inches below their labels."""
    lines = {
        label: line
        for axes in figure.axes
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not lines:
        return
    width = KEY_HANDLE + KEY_LETTER * max(map(len, lines))
    figure.set_figwidth(max(figure.get_figwidth(), width))
    rows = math.ceil(len(lines) / int(figure.get_figwidth() / width))
    _leave_below(figure, KEY_ROW * rows + 0.1 + gap)
    figure.legend(
        handles=list(lines.values()),
        loc="lower center",
        ncols=math.ceil(len(lines) / rows),
        frameon=False,
        fontsize="small",
        handlelength=3,
    )


def curve(axes: Axes, x: Array | Sequence[float], values: Array, **style: Any) -> None:
    """The mean over seeds of `values` [seed, x], with its 95% interval as a band."""
    mean, low, high = mean_interval(values)
    (line,) = axes.plot(x, mean, marker="o" if len(mean) == 1 else None, **style)
    if len(values) > 1:
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.grid(True, alpha=0.3)


def transitions_axis(axes: Axes) -> None:
    axes.set_xlabel("transitions")
    axes.locator_params("x", integer=True, min_n_ticks=1, nbins=6)  # a run can have a single point
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))

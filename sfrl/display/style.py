"""What all figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sfrl.core.state import Array
from sfrl.display.statistics import mean_interval

MAX_LEGEND_ENTRIES = 16


def panels(count: int, size: tuple[float, float] = (5.0, 3.8)) -> tuple[Figure, list[Axes]]:
    """A row of axes. pyplot is never used, so no display or global state is involved."""
    figure = Figure(figsize=(size[0] * count, size[1]), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def literal(name: str, length: int = 60) -> str:
    """A user's text as Matplotlib must be given it: not maths, and not a hidden `_label`."""
    name = name if len(name) <= length else name[: length // 2] + "…" + name[-length // 2 :]
    return (" " * name.startswith("_") + name).replace("$", r"\$")


def legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if 0 < len(handles) <= MAX_LEGEND_ENTRIES:
        axes.legend(handles, labels, frameon=False, fontsize="small")


def curve(axes: Axes, x: Array | Sequence[float], values: Array, **style: Any) -> None:
    """The mean over seeds of `values` [seed, x], with its 95% interval as a band."""
    mean, low, high = mean_interval(values)
    (line,) = axes.plot(x, mean, marker="o" if len(mean) == 1 else None, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.grid(True, alpha=0.3)


def transitions_axis(axes: Axes) -> None:
    axes.set_xlabel("transitions")
    axes.locator_params("x", integer=True, min_n_ticks=1)  # a run can have a single point
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))

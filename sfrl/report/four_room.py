"""Figures of the four-room experiment."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfrl.core.state import Array
from sfrl.envs.four_room import START_OBS, picture


class TransferCurves(NamedTuple):
    """What one agent collected."""

    task_rewards: Array  # [run, task]
    within_task: Array  # [run, part] by the end of each equal part of a task, the mean over tasks


def transfer_figure(agents: Mapping[str, TransferCurves]) -> Figure:
    """Figure 2 of Barreto et al. (2017). Bands are one standard error over the runs."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    across, within = figure.subplots(1, 2, width_ratios=(3, 2))
    for curves in agents.values():
        tasks = np.arange(1, curves.task_rewards.shape[1] + 1)
        _mean_with_band(across, tasks, curves.task_rewards.cumsum(axis=1) / tasks)
        from_zero = np.pad(curves.within_task, ((0, 0), (1, 0)))
        _mean_with_band(within, np.linspace(0, 100, from_zero.shape[1]), from_zero)
    across.set(xlabel="Tasks trained", ylabel="Mean reward per task so far")
    within.set(xlabel="Share of a task's transitions (%)", ylabel="Reward accumulated in the task")
    legend = figure.legend(across.lines, agents, loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def paths_figure(weights: Array, paths: Sequence[Array]) -> Figure:
    """A room for each task of `weights` [task, feature], with its path [time, 2]."""
    columns = min(len(paths), 4)
    rows = math.ceil(len(paths) / columns)
    figure = Figure(figsize=(3 * columns, 3.2 * rows + 0.3), layout="constrained")
    for index, (w, path) in enumerate(zip(weights, paths, strict=True)):
        axes = figure.add_subplot(rows, columns, index + 1, xticks=[], yticks=[])
        axes.imshow(picture(START_OBS, w, pixels=400), extent=(0, 1, 0, 1))
        axes.plot(*path.T, color="tab:blue", marker=".", markersize=3, linewidth=1.2)
        axes.set_title(f"w = ({', '.join(f'{x:.2g}' for x in w)})", fontsize=10)
    figure.supxlabel("Green gains reward and red loses it", fontsize=9)
    return figure


def _mean_with_band(axes: Axes, x: Array, runs: Array) -> None:
    mean = runs.mean(axis=0)
    (line,) = axes.plot(x, mean, marker="o" if len(x) == 1 else None)
    if len(runs) > 1:
        error = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.2, lw=0)
    axes.grid(alpha=0.3)

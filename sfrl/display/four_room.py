"""Figures of the four-room experiment."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from sfrl.core.state import Array
from sfrl.display import style
from sfrl.envs.four_room.floor_plan import START_OBS, picture


class TransferCurves(NamedTuple):
    """What one agent collected."""

    task_rewards: Array  # [run, task]
    within_task: Array  # [run, part] by the end of each equal part of a task, the mean over tasks


def transfer_figure(
    agents: Mapping[str, TransferCurves], colours: style.Colours | None = None
) -> Figure:
    """Figure 2 of Barreto et al. (2017), with 95% intervals over the runs."""
    colours = colours or style.colours(agents)
    figure, (across, within) = style.panels(2, size=(5.5, 4.2))
    for name, curves in agents.items():
        tasks = np.arange(1, curves.task_rewards.shape[1] + 1)
        look = {"color": colours[name], "label": style.literal(name)}
        style.curve(across, tasks, curves.task_rewards.cumsum(axis=1) / tasks, **look)
        from_zero = np.pad(curves.within_task, ((0, 0), (1, 0)))
        style.curve(within, np.linspace(0, 100, from_zero.shape[1]), from_zero, **look)
    across.set(xlabel="tasks trained", ylabel="mean reward per task so far")
    within.set(xlabel="share of a task's transitions (%)", ylabel="reward accumulated in the task")
    across.locator_params("x", integer=True, min_n_ticks=1)
    style.legend(figure)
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

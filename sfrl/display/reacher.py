"""Pictures of the reacher's results."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from sfrl.core.state import Array
from sfrl.display import style

MAX_PATHS = 20


def _workspace(axes: Axes, reach: float) -> None:
    axes.add_patch(Circle((0, 0), reach, fill=False, color="0.8", linestyle=":"))
    axes.plot(0, 0, "+", color="0.4")
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")


class Path(NamedTuple):
    name: str
    w: Array  # [target]
    points: Array  # [time, 2]


def fingertip_paths(splits: Mapping[str, Sequence[Path]], targets: Array, reach: float) -> Figure:
    """A panel per split. Each task's path runs from the square to a ring at its target."""
    figure, row = style.panels(len(splits), (4.6, 4.6))
    for axes, (title, paths) in zip(row, splits.items(), strict=True):
        _workspace(axes, reach)
        axes.scatter(targets[:, 0], targets[:, 1], color="0.85", s=12)
        for name, w, points in paths[:MAX_PATHS]:
            (line,) = axes.plot(*points.T, linewidth=1.2)
            rings = targets[w > 0]
            axes.scatter(
                rings[:, 0], rings[:, 1], s=130, facecolors="none", edgecolors=line.get_color()
            )
            axes.annotate(
                style.literal(name, 24),
                points[-1],
                xytext=(0, 10),
                textcoords="offset points",
                ha="center",
                fontsize="x-small",
            )
            axes.plot(*points[0], "s", color="0.2", markersize=4)
        axes.set_title(title)
    return figure


class Transfer(NamedTuple):
    """One agent's lines in Figure 3."""

    tasks_trained: Array  # [evaluation]
    train: Array  # [seed, evaluation, task]
    held_out: Array  # [seed, evaluation]
    is_dqn: bool


def figure_3(agents: Mapping[str, Transfer], goals: Mapping[str, Array], measure: str) -> Figure:
    """Barreto et al.'s Figure 3. `goals` are the `train` and `held_out` targets [task, 2]."""
    figure, (each, held_out, layout) = style.panels(3, (4.8, 4.0))
    shades = np.linspace(0, 0.6, len(agents)).astype(str)
    for (label, agent), shade in zip(agents.items(), shades, strict=True):
        line = {"linestyle": "--" if agent.is_dqn else "-", "linewidth": 1.3}
        for task in range(agent.train.shape[2]):
            style.curve(each, agent.tasks_trained, agent.train[..., task], color=f"C{task}", **line)
        label = style.literal(label)
        style.curve(held_out, agent.tasks_trained, agent.held_out, color=shade, label=label, **line)
    each.set(title="(a) Training tasks", xlabel="tasks trained", ylabel=measure)
    held_out.set(title="(b) Held-out tasks", xlabel="tasks trained", ylabel=measure)
    style.legend(held_out)

    layout.scatter(goals["held_out"][:, 0], goals["held_out"][:, 1], color="0.7", s=90)
    for task, goal in enumerate(goals["train"]):
        layout.scatter(goal[0], goal[1], color=f"C{task}", s=220)
        layout.annotate(str(task + 1), goal, ha="center", va="center", color="white")
    layout.set(
        title="(c) Targets, held-out in grey", aspect="equal", xlabel="x (m)", ylabel="y (m)"
    )
    return figure

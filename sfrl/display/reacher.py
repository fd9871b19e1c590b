"""Pictures of the reacher's results."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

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
    axes.locator_params(nbins=5)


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
        axes.set_title(title, y=1)  # a given height saves measuring every label
    return figure


class Transfer(NamedTuple):
    """One agent's lines in Figure 3."""

    tasks_trained: Array  # [evaluation]
    train: Array  # [seed, evaluation, task]
    held_out: Array  # [seed, evaluation]


def figure_3(
    agents: Mapping[str, Transfer], goals: Mapping[str, Array], measure: str, colours: style.Colours
) -> Figure:
    """Barreto et al.'s Figure 3, with a panel for each training task, shaded during its turn.

    `goals` are the `train` and `held_out` targets [task, 2], which all the agents share.
    """
    figure, (*each, held_out, layout) = style.panels(len(goals["train"]) + 2, (4.4, 3.2))
    for label, agent in agents.items():
        look = {"color": colours[label], "label": style.literal(label), "linewidth": 1.3}
        for task, axes in enumerate(each):
            style.curve(axes, agent.tasks_trained, agent.train[..., task], **look)
        style.curve(held_out, agent.tasks_trained, agent.held_out, **look)
    for task, axes in enumerate(each):
        axes.axvspan(task, task + 1, color="0.93", zorder=0)
        axes.set_title(f"Training task {task + 1}")
    held_out.set_title("Held-out tasks")
    for axes in (*each, held_out):
        axes.sharey(held_out)
        axes.set(xlabel="tasks trained", ylabel=measure, xticks=range(len(each) + 1))
    held_out.autoscale(axis="y")
    style.legend(figure)

    layout.scatter(goals["held_out"][:, 0], goals["held_out"][:, 1], color="0.75", s=90)
    layout.scatter(goals["train"][:, 0], goals["train"][:, 1], color="0.15", s=200)
    for task, goal in enumerate(goals["train"], 1):
        layout.annotate(str(task), goal, ha="center", va="center", color="white")
    layout.margins(0.12)
    layout.set(title="Targets, held-out in grey", aspect="equal", xlabel="x (m)", ylabel="y (m)")
    return figure

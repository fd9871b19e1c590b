"""Which figures a run gets."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sfrl.display import reacher
from sfrl.display.curves import Curve, learning_curves
from sfrl.display.front import front_figure
from sfrl.display.traces import study_figure
from sfrl.envs.base import EnvSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.reacher.arms import ARMS
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import UTILITY, Row, over_runs
from sfrl.linear.settings import StudySettings
from sfrl.tasks.lists import Tasks

SHOWN_SPLITS = {"train": "training tasks", "held_out": "held-out tasks"}
MAX_ROOMS = 12


def curve(rows: Sequence[Row], name: str) -> Curve | None:
    """A metric at the steps where every seed has it."""
    by_step: dict[int, list[float]] = defaultdict(list)
    for row in rows:
        if row.get(name) is not None:
            by_step[row["step"]].append(row[name])
    seeds = max(map(len, by_step.values()), default=0)
    steps = sorted(step for step, values in by_step.items() if len(values) == seeds)
    return Curve(np.array(steps), np.array([by_step[s] for s in steps]).T) if steps else None


def main_curve(rows: Sequence[Row], split: str) -> tuple[str, Curve] | None:
    """A split's score if it has one, and else its return or error."""
    curves = ((m, curve(rows, f"{split}/{m}_mean")) for m in ("score", "return", "error"))
    return next(((measure, found) for measure, found in curves if found), None)


def curve_figures(rows: Sequence[Row]) -> dict[str, Figure]:
    panels: dict[str, dict[str, Curve]] = defaultdict(dict)
    for split, label in SHOWN_SPLITS.items():
        if found := main_curve(rows, split):
            panels[found[0]][label] = found[1]
    if loss := curve(rows, "loss/td"):
        panels["TD loss"]["loss"] = loss
    return {"learning_curves": learning_curves(panels)} if panels else {}


def outcome_figures(
    env: EnvSettings, splits: dict[str, Tasks], outcome: Outcome
) -> dict[str, Figure]:
    """What one evaluation shows: paths, and the front where utility was measured."""
    figures = path_figures(env, splits, outcome)
    if utility := outcome.results.get(UTILITY):
        names = env.spec().feature_names
        figures["front"] = front_figure(utility["returns"], utility.get("front"), names)
    return figures


def path_figures(env: EnvSettings, splits: dict[str, Tasks], outcome: Outcome) -> dict[str, Figure]:
    """Each task's path in its first episode, where the environment can be drawn."""
    if isinstance(env, GymnasiumSettings):
        return {}
    positions = env.build([0]).positions
    paths = {
        title: [
            reacher.Path(name, w, points)
            for name, w, obs in zip(tasks.names, tasks.weights, outcome.paths[split], strict=True)
            if (points := positions(obs)) is not None
        ]
        for split, title in SHOWN_SPLITS.items()
        if (tasks := splits[split])
    }
    if not any(paths.values()):
        return {}
    if isinstance(env, ReacherSettings):
        targets, reach = env.target_positions(), ARMS[env.arm].reach
        return {"paths": reacher.fingertip_paths(paths, targets, reach)}
    from sfrl.display.four_room import paths_figure

    _, weights, lines = zip(*[p for own in paths.values() for p in own][:MAX_ROOMS], strict=True)
    return {"paths": paths_figure(np.array(weights), lines)}


def transfer_figures(summaries: dict[str, dict[str, Any]]) -> dict[str, Figure]:
    """The paper's Figure 2, from four-room summaries by label."""
    from sfrl.display.four_room import TransferCurves, transfer_figure

    agents = {
        label: TransferCurves(*(over_runs(summary, "train", m) for m in ("return", "within_task")))
        for label, summary in summaries.items()
    }
    return {"figure_2": transfer_figure(agents)} if agents else {}


def study_figures(agent: StudySettings, summary: dict[str, Any]) -> dict[str, Figure]:
    grid = over_runs(summary, "train", "grid")
    return {"study": study_figure(grid, agent.methods, agent.lams, agent.step_sizes, agent.measure)}

"""Which figures a run gets."""

from collections import defaultdict
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sfrl.display import four_room, reacher
from sfrl.display.curves import Curve, learning_curves
from sfrl.display.front import front_figure
from sfrl.display.traces import study_figure
from sfrl.envs.base import EnvSettings
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.reacher.arms import ARMS
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import TITLES, UTILITY, Row, over_runs
from sfrl.linear.settings import StudySettings
from sfrl.tasks.lists import Tasks

SHOWN_SPLITS = {split: TITLES[split] for split in ("train", "held_out")}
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


def curve_figures(rows: Sequence[Row]) -> dict[str, Figure]:
    panels: dict[str, dict[str, Curve]] = defaultdict(dict)
    for split, label in SHOWN_SPLITS.items():
        for measure in ("score", "return", "error"):
            if found := curve(rows, f"{split}/{measure}_mean"):
                panels[measure][label] = found
                break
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


@singledispatch
def path_figures(env: EnvSettings, splits: dict[str, Tasks], outcome: Outcome) -> dict[str, Figure]:
    """Each task's path in its first episode, for the environments that register a picture."""
    return {}


@path_figures.register
def _(env: ReacherSettings, splits: dict[str, Tasks], outcome: Outcome) -> dict[str, Figure]:
    paths, targets = _paths(env, splits, outcome), env.target_positions()
    return {"paths": reacher.fingertip_paths(paths, targets, ARMS[env.arm].reach)} if paths else {}


@path_figures.register
def _(env: FourRoomSettings, splits: dict[str, Tasks], outcome: Outcome) -> dict[str, Figure]:
    paths = [path for own in _paths(env, splits, outcome).values() for path in own][:MAX_ROOMS]
    weights, lines = np.array([path.w for path in paths]), [path.points for path in paths]
    return {"paths": four_room.paths_figure(weights, lines)} if paths else {}


def _paths(
    env: EnvSettings, splits: dict[str, Tasks], outcome: Outcome
) -> dict[str, list[reacher.Path]]:
    with env.build([0]) as copy:
        return {
            title: [
                reacher.Path(name, w, points)
                for name, w, obs in zip(
                    tasks.names, tasks.weights, outcome.paths[split], strict=True
                )
                if (points := copy.positions(obs)) is not None
            ]
            for split, title in SHOWN_SPLITS.items()
            if (tasks := splits[split])
        }


def transfer_figures(summaries: dict[str, dict[str, Any]]) -> dict[str, Figure]:
    """The paper's Figure 2, from four-room summaries by label."""
    agents = {
        label: four_room.TransferCurves(
            *(over_runs(summary, "train", m) for m in ("return", "within_task"))
        )
        for label, summary in summaries.items()
    }
    return {"figure_2": four_room.transfer_figure(agents)} if agents else {}


def study_figures(agent: StudySettings, summary: dict[str, Any]) -> dict[str, Figure]:
    grid = over_runs(summary, "train", "grid")
    return {"study": study_figure(grid, agent.methods, agent.lams, agent.step_sizes, agent.measure)}

"""The paper's Figure 3, for reacher runs that played their targets in turn."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from sfrl.display.curves import Curve
from sfrl.display.reacher import Transfer, figure_3
from sfrl.evaluation.figures import SHOWN_SPLITS, curve
from sfrl.report.figures.context import Context
from sfrl.report.groups import Group
from sfrl.report.normalisation import Normaliser

MAX_TRAINING_TASKS = 10


def in_turn_figures(groups: Sequence[Group], context: Context) -> dict[str, Figure]:
    """One for each layout of targets, since its last panel shows that."""
    layouts: dict[str, dict[str, Transfer]] = defaultdict(dict)
    goals = {}
    for group in filter(_plays_in_turn, groups):
        splits = group.config.splits()
        weights = {split: splits[split].weights for split in SHOWN_SPLITS}
        one_target = all(((w > 0).sum(1) == 1).all() and (w >= 0).all() for w in weights.values())
        if one_target and (lines := _transfer(group, context.normaliser)):
            own = {split: group.config.env.goals(np.sign(w)) for split, w in weights.items()}
            layout = str([points.tolist() for points in own.values()])
            goals[layout], layouts[layout][context.names[group]] = own, lines
    measure = "normalised return" if context.normaliser else "score"
    return {
        "figure_3" + f"_{index + 1}" * bool(index): figure_3(
            agents, goals[layout], measure, context.colours
        )
        for index, (layout, agents) in enumerate(layouts.items())
    }


def _plays_in_turn(group: Group) -> bool:
    """From scratch, and with a turn for every task."""
    config = group.config
    return bool(
        group.settings.get("agent.order") == "in_turn"
        and config.schedule_steps
        and not config.library.source
        and all(config.tasks.sampling or ())
        and len(group.tasks["train"]) <= MAX_TRAINING_TASKS
    )


def _transfer(group: Group, normaliser: Normaliser | None) -> Transfer | None:
    train, held_out = (_by_task(group, split, normaliser) for split in SHOWN_SPLITS)
    if not train or not held_out:
        return None
    config, count = group.config, len(group.tasks["train"])
    turns = np.cumsum([0, *(config.tasks.sampling or [1] * count)])
    progress = train.steps / (config.schedule_steps or 1)
    shown = progress <= 1  # an extended run goes on with its last task
    tasks_trained = np.interp(progress[shown], turns / turns[-1], np.arange(count + 1))
    return Transfer(tasks_trained, train.values[:, shown], held_out.values[:, shown].mean(2))


def _by_task(group: Group, split: str, normaliser: Normaliser | None) -> Curve | None:
    """Values [seed, evaluation, task], if every task of the split has them at every evaluation."""
    measure, count = "return" if normaliser else "score", len(group.tasks[split])
    # A null stays in as NaN, so that all the tasks keep the same steps.
    rows = [{key: np.nan if x is None else x for key, x in row.items()} for row in group.rows]
    found = [curve(rows, f"{split}/{measure}/{task}") for task in range(count)]
    curves = [own for own in found if own]
    if not curves or len(curves) < count:
        return None
    values = np.stack([own.values for own in curves], axis=-1)
    return Curve(curves[0].steps, normaliser(group, split, values) if normaliser else values)

"""The figures of four-room agents and of trace studies."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from sfrl.core.errors import SfrlError
from sfrl.display import style
from sfrl.display.four_room import TransferCurves, transfer_figure
from sfrl.evaluation import figures as of_one_run
from sfrl.linear.settings import StudySettings
from sfrl.report.figures.context import Context
from sfrl.report.groups import Group
from sfrl.runs.loading import TrainedRuns


def four_room_figures(groups: Sequence[Group], context: Context) -> dict[str, Figure]:
    """Figure 2 over all groups, and the paths of each one's first seed."""
    agents = {
        context.names[group]: TransferCurves(
            group.values("train", "return"),
            np.array([run["train"]["within_task"] for run in group.runs], float),
        )
        for group in groups
    }
    figures = {"figure_2": transfer_figure(agents, context.colours)} if agents else {}
    for group in groups:
        config, splits, folder = group.config, group.config.splits(), group.members[0].folder
        try:
            policy = TrainedRuns(folder).policy(0)
        except (SfrlError, OSError) as error:
            context.notify(f"No paths are drawn for {folder}: {error}")
            continue
        outcome = config.evaluator(splits).evaluate(policy)
        figures |= _own(of_one_run.path_figures(config.env, splits, outcome), group, context)
    return figures


def study_figures(groups: Sequence[Group], context: Context) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for group in groups:
        agent = cast(StudySettings, group.config.agent)
        figures |= _own(of_one_run.study_figures(agent, {"runs": group.runs}), group, context)
    return figures


def _own(figures: dict[str, Figure], group: Group, context: Context) -> dict[str, Figure]:
    """One group's figures, under its name and with its number in groups.csv."""
    for figure in figures.values():
        figure.suptitle(style.literal(context.names[group]))
    number = list(context.names).index(group) + 1
    return {f"{name}_{number}": figure for name, figure in figures.items()}

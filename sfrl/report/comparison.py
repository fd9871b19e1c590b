"""What sfrl-report does: tables and figures that compare runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console

from sfrl.core.state import Array
from sfrl.deep.settings import DeepSettings
from sfrl.display import style
from sfrl.display.curves import Curve, learning_curves
from sfrl.display.reacher import Transfer, figure_3
from sfrl.display.statistics import Interval, iqm_interval, mean_interval
from sfrl.display.tables import Table, show
from sfrl.evaluation import figures as pictures
from sfrl.evaluation.results import TITLES, over_runs, shown_splits
from sfrl.linear.settings import StudySettings
from sfrl.report.groups import Group, read_groups
from sfrl.report.normalisation import Normaliser
from sfrl.runs.folder import new_folder, save_figures
from sfrl.runs.loading import TrainedRuns


def compare(
    dirs: Sequence[Path], single_task: Sequence[Path], out: Path | None, console: Console
) -> Path:
    """`single_task` holds the DQN runs for the paper's normalisation, if that is wanted."""
    groups = read_groups(dirs, console.print)
    normaliser = Normaliser(read_groups(single_task, console.print)) if single_task else None
    estimates, seeds, shown = [], [], defaultdict(list)
    for group in groups:
        runs = group.summary["runs"]
        if diverged := [run["seed"] for run in runs if run["diverged"]]:
            console.print(
                f"Counted as they stood when they diverged: seeds {diverged} of {group.label}"
            )
        for split, measure, values in _measures(group, normaliser):
            known = values[:, np.isfinite(values).all(0)]
            mean, iqm = mean_interval(known.mean(1)), iqm_interval(known)
            key = [group.label, split, measure]
            estimates.append([*key, len(runs), *map(float, (*mean, *iqm))])
            seeds += [
                [*key, run["seed"], task, value]
                for run, own in zip(runs, values, strict=True)
                for task, value in zip(group.summary["tasks"][split], own, strict=True)
            ]
            shown[split, measure].append([group.label, len(runs), _text(mean), _text(iqm)])

    figures = _curves(groups) | _figure_3(groups, normaliser) | _linear_figures(groups)
    out = out or new_folder(Path("outputs/report"))
    out.mkdir(parents=True, exist_ok=True)
    key = ["group", "split", "measure"]
    bounds = [name + end for name in ("mean", "iqm") for end in ("", "_low", "_high")]
    Table("", [*key, "seeds", *bounds], estimates).write_csv(out / "summary.csv")
    Table("", [*key, "seed", "task", "value"], seeds).write_csv(out / "seeds.csv")
    save_figures(out, figures)
    for (split, measure), rows in shown.items():
        # A return says little beside a score, so it is left to the CSV where all have one.
        if measure != "return" or len(shown.get((split, "score"), ())) < len(rows):
            headings = ["group", "seeds", "mean [95%]", "interquartile mean [95%]"]
            console.print(Table(f"{TITLES[split]}: {measure}", headings, rows))
    console.print(f"The tables and figures are in {out}", soft_wrap=True)
    return out


def _measures(group: Group, normaliser: Normaliser | None) -> Iterator[tuple[str, str, Array]]:
    """Each split and measure that the group has, with its values [seed, task]."""
    for split in shown_splits(group.summary["tasks"]):
        for measure in ("score", "return", "error"):
            values = over_runs(group.summary, split, measure)
            if np.isfinite(values).all(0).any():
                yield split, measure, values
        if normaliser:
            returns = over_runs(group.summary, split, "return")
            yield split, "normalised", normaliser(group.config, split, returns)


def _text(interval: Interval) -> str:
    value, low, high = map(float, interval)
    return show(value) + ("" if np.isnan(low) else f" [{show(low)}, {show(high)}]")


def _curves(groups: list[Group]) -> dict[str, Figure]:
    panels: dict[str, dict[str, Curve]] = defaultdict(dict)
    for split, title in pictures.SHOWN_SPLITS.items():
        for group in groups:
            if found := pictures.main_curve(group.rows, split):
                panels[f"{found[0]} on {title}"][group.label] = found[1]
    return {"learning_curves": learning_curves(panels)} if panels else {}


def _linear_figures(groups: list[Group]) -> dict[str, Figure]:
    """Figure 2 over all groups, and each group's own figure, numbered in the tables' order."""
    rooms = {group.label: group.summary for group in groups if group.config.agent.kind == "linear"}
    figures = pictures.transfer_figures(rooms)
    for number, group in enumerate(groups, 1):
        config, own = group.config, {}
        if isinstance(config.agent, StudySettings):
            own = pictures.study_figures(config.agent, group.summary)
        elif group.label in rooms:
            splits = config.splits()
            outcome = config.evaluator(splits).evaluate(TrainedRuns(group.folder).policy(0))
            own = pictures.path_figures(config.env, splits, outcome)
        for name, figure in own.items():
            figure.suptitle(style.literal(group.label))
            figures[f"{name}_{number}"] = figure
    return figures


def _figure_3(groups: list[Group], normaliser: Normaliser | None) -> dict[str, Figure]:
    """For the reacher runs that played their tasks in turn, or else for all of them."""
    reachers = [
        (group, group.config.agent)
        for group in groups
        if isinstance(group.config.agent, DeepSettings) and group.config.env.kind == "reacher"
    ]
    in_turn = [(group, agent) for group, agent in reachers if agent.order == "in_turn"]
    agents, goals = {}, {}
    for group, agent in in_turn or reachers:
        config, splits = group.config, group.config.splits()
        train, held_out = (_by_task(group, split, normaliser) for split in ("train", "held_out"))
        if train and held_out and config.schedule_steps:
            tasks_trained = train.steps * len(splits["train"]) / config.schedule_steps
            lines = tasks_trained, train.values, held_out.values.mean(2)
            agents[group.label] = Transfer(*lines, is_dqn=agent.kind == "dqn")
            goals = {split: config.env.goals(tasks.weights) for split, tasks in splits.items()}
    measure = "normalised return" if normaliser else "score"
    return {"figure_3": figure_3(agents, goals, measure)} if agents else {}


def _by_task(group: Group, split: str, normaliser: Normaliser | None) -> Curve | None:
    """Values [seed, evaluation, task], if every task of the split has them."""
    measure, count = "return" if normaliser else "score", len(group.summary["tasks"][split])
    found = [pictures.curve(group.rows, f"{split}/{measure}/{task}") for task in range(count)]
    curves = [curve for curve in found if curve]
    if not curves or len(curves) < count:
        return None
    values = np.stack([curve.values for curve in curves], axis=-1)
    return Curve(curves[0].steps, normaliser(group.config, split, values) if normaliser else values)

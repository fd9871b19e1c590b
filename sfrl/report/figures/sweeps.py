"""The results against each number that was swept."""

import re
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.figure import Figure

from sfrl.display.sweeps import Point, sweep_figure
from sfrl.report.differences import differing_keys, signature
from sfrl.report.estimates import title
from sfrl.report.figures.context import Context
from sfrl.report.groups import Group
from sfrl.report.names import name_groups

SYMBOLS = {"lam": "λ", "gamma": "γ", "epsilon": "ε"}


def sweep_figures(context: Context) -> dict[str, Figure]:
    by_experiment = defaultdict(list)
    for group in context.names:
        by_experiment[group.config.experiment].append(group)
    by_key: dict[str, list[list[Group]]] = defaultdict(list)
    for siblings in by_experiment.values():
        keys = differing_keys(siblings)
        for key in keys:
            by_key[key] += _lines(siblings, key, [other for other in keys if other != key])

    figures = {}
    for key, lines in by_key.items():
        panels: dict[str, dict[str, list[Point]]] = defaultdict(dict)
        shared = {
            line[0]: label
            for line in lines
            if (label := context.chosen.get(line[0]))
            and all(context.chosen.get(g) == label for g in line)
        }
        labels = name_groups([line[0] for line in lines], shared, ignoring=key)
        for label, line in zip(labels.values(), lines, strict=True):
            for (split, measure), own in context.shown.items():
                if points := [
                    Point(
                        g.settings[key],
                        own[g].mean,
                        context.colours[context.names[g]],
                        g.diverged > 0,
                    )
                    for g in line
                    if g in own
                ]:
                    panels[title(split, measure)][label] = points
        if panels:
            symbol = SYMBOLS.get(key.rpartition(".")[2])
            figure = sweep_figure(panels, f"{symbol} ({key})" if symbol else key)
            figures["sweep_" + re.sub(r"\W", "_", key)] = figure
    return figures


def _lines(groups: Sequence[Group], key: str, others: list[str]) -> list[list[Group]]:
    """The groups that differ in the number `key` alone, from its least value up."""
    lines = defaultdict(list)
    for group in groups:
        if type(group.settings.get(key)) in (int, float):
            lines[signature(group, others)].append(group)
    return [sorted(line, key=lambda g: g.settings[key]) for line in lines.values() if len(line) > 1]

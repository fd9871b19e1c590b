"""A report's tables. Every group has its row in each, under the same name."""

import json

import numpy as np

from sfrl.display import latex
from sfrl.display.statistics import Interval
from sfrl.display.tables import Table, show
from sfrl.report.differences import differing_keys
from sfrl.report.estimates import Estimates, headlines, title
from sfrl.report.names import Names


def printed_tables(names: Names, estimates: Estimates) -> list[Table]:
    headings = ["group", "seeds", "mean [95%]", "interquartile mean [95%]"]
    return [
        Table(
            title(split, measure).capitalize(),
            headings,
            [
                [name, _seeds(found.seeds, group.diverged), _text(found.mean), _text(found.iqm)]
                if (found := own.get(group))
                else [name, None, None, None]
                for group, name in names.items()
            ],
        )
        for (split, measure), own in headlines(estimates).items()
    ]


def table_files(names: Names, estimates: Estimates) -> dict[str, bytes]:
    means, seeds = [], []
    for group, name in names.items():
        for (split, measure), own in estimates.items():
            if found := own.get(group):
                bounds = map(float, (*found.mean, *found.iqm))
                means.append([name, split, measure, found.seeds, *bounds, group.diverged])
                seeds += [
                    [name, split, measure, run["seed"], task, value]
                    for run, values in zip(group.runs, found.values, strict=True)
                    for task, value in zip(group.tasks[split], values, strict=True)
                ]
    key = ["group", "split", "measure"]
    intervals = [name + end for name in ("mean", "iqm") for end in ("", "_low", "_high")]
    return {
        "summary.csv": Table("", [*key, "seeds", *intervals, "diverged"], means).as_csv(),
        "seeds.csv": Table("", [*key, "seed", "task", "value"], seeds).as_csv(),
        "groups.csv": _groups(names).as_csv(),
        "summary.tex": _latex(names, headlines(estimates)).encode(),
    }


def _groups(names: Names) -> Table:
    """What each name stands for."""
    keys = differing_keys(list(names))
    rows = [
        [number, name, "; ".join(str(member.folder) for member in group.members)]
        + [
            json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
            for value in map(group.settings.get, keys)
        ]
        for number, (group, name) in enumerate(names.items(), 1)
    ]
    return Table("", ["number", "group", "folders", *keys], rows)


def _latex(names: Names, shown: Estimates) -> str:
    headings = [
        ["", "", *(split.replace("_", "-") for split, _ in shown)],
        ["group", "seeds", *(measure for _, measure in shown)],
    ]
    rows: list[list[Interval | str | None]] = [
        [
            name + f" ({group.diverged} diverged)" * bool(group.diverged),
            str(len(group.runs)),
            *(own[group].mean if group in own else None for own in shown.values()),
        ]
        for group, name in names.items()
    ]
    comment = "% Means over seeds, with the distances to the ends of their 95% intervals.\n"
    return comment + latex.tabular(headings, rows)


def _seeds(count: int, diverged: int) -> str:
    return f"{count} ({diverged} diverged)" if diverged else str(count)


def _text(interval: Interval) -> str:
    value, low, high = map(float, interval)
    return show(value) + ("" if np.isnan(low) else f" [{show(low)}, {show(high)}]")

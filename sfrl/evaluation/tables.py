"""A summary's results as tables, with the mean over seeds."""

from typing import Any

import numpy as np

from sfrl.display.tables import Table
from sfrl.evaluation.results import (
    REPLAY,
    TITLES,
    UTILITY,
    UTILITY_MEASURES,
    mean_of_known,
    over_runs,
    shown_splits,
)

COLUMNS = {
    "return": "return",
    "random_return": "random play",
    "score": "score",
    "error": "error",
    "discounted": "discounted",
    "optimum": "optimum",
    "r2": "fit R²",
    "coverage": "coverage",
    "samples": "rewards",
}
"""The measures, each beside what it is to be compared with."""


def summary_tables(summary: dict[str, Any]) -> list[Table]:
    """A table of tasks for each split, with the mean over seeds."""
    splits = shown_splits(summary["tasks"])
    tables = [table for split in splits if (table := _task_table(summary, split))]
    return tables + list(replay_tables(summary).values()) + utility_tables(summary)


def replay_tables(summary: dict[str, Any]) -> dict[str, Table]:
    """By split, for tasks that were not trained on: their results when fitted to replay."""
    splits = [x for x in shown_splits(summary["tasks"]) if x in ("validation", "held_out")]
    return {split: table for split in splits if (table := _task_table(summary, split, REPLAY))}


def _task_table(summary: dict[str, Any], split: str, prefix: str = "") -> Table | None:
    columns = {
        heading: values.mean(0)
        for measure, heading in COLUMNS.items()
        if np.isfinite(values := over_runs(summary, split, prefix + measure)).any()
    }
    if not columns:  # nothing could be played
        return None
    names, runs = summary["tasks"][split], len(summary["runs"])
    rows = [[name, *(c[i] for c in columns.values())] for i, name in enumerate(names)]
    title = TITLES[split].capitalize() + (", fitted to rewards from replay" if prefix else "")
    title += f", mean of {runs} seeds" if runs > 1 else ""
    return Table(title, ["task", *columns], rows, ["mean", *map(mean_of_known, columns.values())])


def utility_tables(summary: dict[str, Any]) -> list[Table]:
    """One table with the mean over seeds, or none if no utility was measured."""
    runs = [run[UTILITY] for run in summary["runs"] if UTILITY in run]
    if not runs:
        return []
    means = {text: mean_of_known(u.get(m) for u in runs) for m, text in UTILITY_MEASURES.items()}
    rows = [[text, mean] for text, mean in means.items() if mean is not None]
    title = f"Discounted return over {len(runs[0]['weights'])} drawn weights"
    title += f", mean of {len(runs)} seeds" if len(runs) > 1 else ""
    return [Table(title, ["measure", "value"], rows)]

"""Results per task, and their forms as metrics and as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sfrl.display.tables import Table

Results = dict[str, dict[str, Any]]
"""One run's {split: {measure: one value per task}}, and {UTILITY: {measure: value}}."""

Row = dict[str, Any]
"""One line of metrics.jsonl: `step`, `seed`, and numbers by name."""

REPLAY = "replay_"
"""Starts the measures of tasks that were fitted to the run's own transitions."""
MEASURES = (
    *("return", "score", "error", "discounted", "r2", "coverage"),
    *(f"{REPLAY}return", f"{REPLAY}score"),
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
UTILITY = "utility"
UTILITY_MEASURES = {
    "expected": "expected utility",
    "random": "random play's",
    "optimum": "the optimum",
    "share": "share of the optimum",
    "worst_loss": "worst loss",
    "hypervolume": "hypervolume",
    "front_hypervolume": "the front's hypervolume",
}
MAX_TASK_METRICS = 64
TITLES = {
    "train": "Training tasks",
    "adapted": "Tasks added to the library (adaptation, not zero-shot)",
    "validation": "Validation tasks",
    "held_out": "Held-out tasks",
}


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None and np.isfinite(value)]
    return float(np.mean(known)) if known else None


def as_metrics(results: Results) -> dict[str, float]:
    """`SPLIT/MEASURE_mean`, and `SPLIT/MEASURE/TASK` for the returns and scores of a few tasks."""
    utility = results.get(UTILITY, {})
    metrics = {f"{UTILITY}/{name}": utility[name] for name in UTILITY_MEASURES if name in utility}
    for split, measures in results.items():
        for measure in MEASURES:
            if (mean := mean_of_known(measures.get(measure, ()))) is not None:
                metrics[f"{split}/{measure}_mean"] = mean
                if (
                    measure in ("return", "score")
                    and split != "validation"
                    and len(measures[measure]) <= MAX_TASK_METRICS
                ):
                    metrics |= {
                        f"{split}/{measure}/{i}": x for i, x in enumerate(measures[measure])
                    }
    return metrics


def mean_row(rows: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """Each metric's mean over the seeds' rows of one step."""
    names = dict.fromkeys(name for row in rows for name in row if "/" in name)
    return {name: mean_of_known(row.get(name) for row in rows) for name in names}


def over_runs(summary: dict[str, Any], split: str, measure: str) -> Any:
    """A measure [run, task, ...] from a summary, with NaN for null."""
    return np.array([run[split].get(measure, []) for run in summary["runs"]], float)


def shown_splits(names: dict[str, list[str]]) -> list[str]:
    """The splits that have tasks, without a validation that only repeats training."""
    repeated = ["validation"] if names.get("validation") == names["train"] else []
    return [split for split in TITLES if names.get(split) and split not in repeated]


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
    title = TITLES[split] + (", fitted to rewards from replay" if prefix else "")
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

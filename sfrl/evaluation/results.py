"""Results per task, as a run records them in its metrics and its summary."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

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
    "train": "training tasks",
    "adapted": "added tasks (not zero-shot)",
    "validation": "validation tasks",
    "held_out": "held-out tasks",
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

"""The tables that evaluate.py shows: results, and where GPI's come from."""

from typing import Any

import numpy as np

from sfrl.display.tables import Table, show
from sfrl.evaluation.results import TITLES, over_runs
from sfrl.evaluation.tables import COLUMNS


def explaining_tables(summary: dict[str, Any], split: str) -> dict[str, Table]:
    """Means over the seeds."""
    names, heads, title = summary["tasks"][split], summary["heads"], TITLES[split].capitalize()

    def mean(measure: str) -> Any:
        return np.ma.masked_invalid(over_runs(summary, split, measure)).mean(0).filled(np.nan)

    def table(title: str, columns: list[tuple[str, Any]]) -> Table:
        rows = [[name, *(values[i] for _, values in columns)] for i, name in enumerate(names)]
        return Table(title, ["task", *(heading for heading, _ in columns)], rows)

    measures = COLUMNS | {"predicted": "predicted"}
    known = [(heading, x) for m, heading in measures.items() if np.isfinite(x := mean(m)).any()]
    tables = {"results": table(title, known)}
    if not heads or "followed" not in summary["runs"][0][split]:
        return tables

    def pick(values: Any, chosen: Any, form: Any = show) -> list[str]:
        return [f"{heads[h]} ({form(row[h])})" for row, h in zip(values, chosen, strict=True)]

    measure = "score" if np.isfinite(mean("score")).all() else "return"
    alone, followed, distance = map(mean, (f"source_{measure}", "followed", "reward_distance"))
    tables["heads"] = table(
        f"{title}: the heads behind GPI",
        [
            ("most followed (steps)", pick(followed, np.nanargmax(followed, 1), "{:.0%}".format)),
            ("nearest (reward distance)", pick(distance, np.nanargmin(distance, 1))),
            (f"best alone ({measure})", pick(alone, np.nanargmax(alone, 1))),
        ],
    )
    columns = [("GPI" if summary["eval"]["gpi"] else "nearest", mean(measure))]
    columns += [(head, x) for head, x in zip(heads, alone.T, strict=True) if np.isfinite(x).any()]
    tables["sources"] = table(f"{title}: {measure} beside each source policy alone", columns)
    return tables

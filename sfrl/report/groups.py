"""Finished runs, grouped by what differs in their configs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.evaluation.results import UTILITY, Row
from sfrl.report.finding import Finished, Notify, find_runs
from sfrl.runs.config import Config

SAME_GROUP = ("seed", "runs", "eval.every")
"""Runs that differ only in these are more seeds of the same thing."""


@dataclass(eq=False)
class Group:
    config: Config
    settings: dict[str, Any]
    """By dotted key, what its runs have in common."""
    members: list[Finished] = field(default_factory=list)
    """Each without the seeds that an earlier one has."""

    @property
    def runs(self) -> list[dict[str, Any]]:
        return [run for member in self.members for run in member.summary["runs"]]

    @property
    def diverged(self) -> int:
        return sum(run["diverged"] for run in self.runs)

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        """Each split's names. A four-room run that stopped early lists only the tasks it began."""
        listed: list[dict[str, list[str]]] = [member.summary["tasks"] for member in self.members]
        drawn = {UTILITY: ["drawn weights"]} if any(UTILITY in run for run in self.runs) else {}
        return max(listed, key=lambda own: len(own["train"])) | drawn

    @cached_property
    def rows(self) -> list[Row]:
        """Without those of folders that stopped early, which would end the others' curves."""
        recorded = [member for member in self.members if member.rows]
        whole = [m for m in recorded if not all(run["diverged"] for run in m.summary["runs"])]
        return [row for member in whole or recorded for row in member.rows]

    def values(self, split: str, measure: str) -> Array:
        """[seed, task], with NaN where there is none."""
        values = np.full((len(self.runs), len(self.tasks.get(split, ()))), np.nan)
        for row, run in zip(values, self.runs, strict=True):
            own = np.array(run.get(split, {}).get(measure, []), float, ndmin=1)
            if own.size and measure == "return":
                row[:] = 0  # as in a folder whose other seeds go on, a frozen one collects no more
            row[: len(own)] = own
        return values


def read_groups(dirs: Sequence[Path], notify: Notify) -> list[Group]:
    groups: dict[str, Group] = {}
    for found in find_runs(dirs, notify):
        own = found.config.results_settings()
        settings = {key: value for key, value in own.items() if key not in SAME_GROUP}
        key = json.dumps(settings, sort_keys=True)
        group = groups.setdefault(key, Group(found.config, settings))
        # The same seed twice is the same run twice, and would narrow the intervals for nothing.
        known = {run["seed"] for run in group.runs}
        if repeated := known & set(found.config.seeds):
            notify(f"Left out as counted already: seeds {sorted(repeated)} of {found.folder}")
        runs = [run for run in found.summary["runs"] if run["seed"] not in known]
        rows = [row for row in found.rows if row["seed"] not in known]
        group.members.append(found._replace(summary=found.summary | {"runs": runs}, rows=rows))
    if not groups:
        raise SfrlError(f"no finished run in {', '.join(map(str, dirs))}")
    return list(groups.values())

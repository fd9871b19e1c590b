"""Finished runs, grouped by what differs in their configs."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.evaluation.results import Row
from sfrl.runs.config import Config
from sfrl.runs.folder import RunFolder

SAME_GROUP = ("seed", "runs", "eval.every")
"""Runs that differ only in these are more seeds of the same thing."""


@dataclass
class Group:
    config: Config
    folder: Path  # the first of them
    label: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    """As summary.json, with the runs of all the group's folders."""
    rows: list[Row] = field(default_factory=list)


def read_groups(dirs: Sequence[Path], notify: Callable[[str], None]) -> list[Group]:
    groups: dict[str, Group] = {}
    for folder in _folders(dirs):
        if not folder.summary.exists():
            notify(f"Left out, since it has not finished: {folder.path}")
            continue
        config, summary = folder.read_config(), folder.read_summary()
        assert config
        key = json.dumps(_settings(config), sort_keys=True)
        group = groups.setdefault(key, Group(config, folder.path, summary=summary | {"runs": []}))
        # The same seed twice is the same run twice, and would narrow the intervals for nothing.
        known = {run["seed"] for run in group.summary["runs"]}
        if repeated := known & set(config.seeds):
            notify(f"Left out as counted already: seeds {sorted(repeated)} of {folder.path}")
        group.summary["runs"] += [run for run in summary["runs"] if run["seed"] not in known]
        group.rows += [row for row in folder.read_rows() if row["seed"] not in known]
    if not groups:
        raise SfrlError(f"no finished run in {', '.join(map(str, dirs))}")
    _label(list(groups.values()))
    return list(groups.values())


def _folders(dirs: Sequence[Path]) -> list[RunFolder]:
    found: dict[Path, RunFolder] = {}
    for top in dirs:
        if not top.is_dir():
            raise SfrlError(f"{top} is not a folder")
        # By length first, so that a sweep's job 10 comes after its job 9.
        for file in sorted(top.rglob("metrics.jsonl"), key=lambda p: (len(str(p)), p)):
            if (folder := RunFolder(file.parent)).config.exists():
                found[folder.path.resolve()] = folder
    return list(found.values())


def _settings(config: Config) -> dict[str, Any]:
    return {key: x for key, x in config.results_settings().items() if key not in SAME_GROUP}


def _label(groups: list[Group]) -> None:
    """The experiment's name, and the settings that tell its groups apart."""
    by_experiment = defaultdict(list)
    for group in groups:
        by_experiment[group.config.experiment].append(group)
    for experiment, siblings in by_experiment.items():
        settings = [_settings(group.config) for group in siblings]
        keys = dict.fromkeys(key for own in settings for key in own)
        # Differences that only follow from another are left out.
        if all(own["schedule_steps"] == own["steps"] for own in settings):
            del keys["schedule_steps"]
        if _varies("tasks.train", settings) and _told_apart(settings, without="tasks.held_out"):
            del keys["tasks.held_out"]
        differing = [key for key in keys if _varies(key, settings)]
        for group, own in zip(siblings, settings, strict=True):
            parts = [f"{key}={_short(own[key])}" for key in differing if own.get(key) is not None]
            name = [experiment] if len(by_experiment) > 1 or not parts else []
            group.label = " ".join(name + parts).replace(".name=", "=").replace(".kind=", "=")


def _varies(key: str, settings: list[dict[str, Any]]) -> bool:
    """A key that only some have follows from a choice of group, unless it is a free keyword."""
    values = [own.get(key) for own in settings if key in own or key.startswith("env.kwargs.")]
    return any(value != values[0] for value in values)


def _told_apart(settings: list[dict[str, Any]], without: str) -> bool:
    return len({json.dumps(own | {without: None}) for own in settings}) == len(settings)


def _short(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ",".join(map(_short, value)) + "]"
    return str(value)

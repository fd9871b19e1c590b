"""The paper's normalised return: 0 is an untrained DQN, and 1 a DQN trained on that task alone."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.envs.base import EnvSettings
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.report.finding import Notify
from sfrl.report.groups import Group
from sfrl.tasks.lists import parse_tasks

BASELINE = "dqn"


@singledispatch
def _identities(env: EnvSettings, entries: list[Any]) -> list[Hashable]:
    """Equal for tasks that have the same returns. They are told without making the environment."""
    tasks = [entry["w"] if isinstance(entry, dict) else entry for entry in entries]
    return [(env.model_dump_json(), json.dumps(task)) for task in tasks]


@_identities.register
def _(env: ReacherSettings, entries: list[Any]) -> list[Hashable]:
    """The reacher is the same in every direction."""
    radii = np.hypot(*env.target_positions().T).round(6)
    return [
        (env.arm, env.distance_scale, radii[w != 0].item(), w.sum())
        if np.count_nonzero(w) == 1
        else (env.model_dump_json(), tuple(w))
        for w in parse_tasks(entries, env.spec().feature_names, "tasks").weights
    ]


def _tasks(group: Group, split: str) -> list[Hashable]:
    config = group.config
    entries = group.settings.get(f"tasks.{split}") or group.settings.get(f"library.{split}") or []
    episodes = config.eval.steps, config.eval.epsilon
    return [(episodes, task) for task in _identities(config.env, entries)]


class Normaliser:
    def __init__(self, groups: Sequence[Group], notify: Notify) -> None:
        pairs: dict[Hashable, list[tuple[float, float]]] = defaultdict(list)
        folders = {}
        for group in groups:
            if group.settings["agent.kind"] != BASELINE or len(group.tasks["train"]) != 1:
                raise SfrlError(
                    f"--normalise takes DQN runs of one task each, unlike {group.members[0].folder}"
                )
            (task,) = _tasks(group, "train")
            folders[task] = group.members[0].folder
            pairs[task] += _first_and_last_returns(group, notify)
        self._levels: dict[Hashable, Array] = {}
        for task, own in pairs.items():
            if sum(last - first for first, last in own) > 0:
                self._levels[task] = np.mean(own, 0)
            else:
                self._levels[task] = np.full(2, np.nan)
                notify(
                    f"No return is normalised in a split with the task of {folders[task]}: "
                    "no DQN of it is known to have gained by training"
                )

    def __call__(self, group: Group, split: str, returns: Array) -> Array:
        """Normalise a split's `returns` [..., task]: all of them, or none."""
        levels = [self._levels.get(task) for task in _tasks(group, split)]
        for index, name in enumerate(group.tasks[split]):
            if index >= len(levels) or levels[index] is None:
                raise SfrlError(
                    f"--normalise has no DQN for {name}, or for a rotation of it, that was "
                    "evaluated in the same environment, with the same eval.steps and eval.epsilon"
                )
        untrained, trained = np.array(levels).T
        return np.where(
            np.isnan(trained).any(), np.nan, (returns - untrained) / (trained - untrained)
        )


def _first_and_last_returns(group: Group, notify: Notify) -> Iterator[tuple[float, float]]:
    for member in group.members:
        first = {row["seed"]: row["train/return_mean"] for row in member.rows if not row["step"]}
        for run in member.summary["runs"]:
            if run["seed"] in first and not run["diverged"]:
                yield first[run["seed"]], run["train"]["return"][0]
            else:
                cause = "it diverged" if run["diverged"] else "its untrained return is unknown"
                notify(
                    f"Left out of --normalise, as {cause}: seed {run['seed']} of {member.folder}"
                )

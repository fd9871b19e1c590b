"""The settings that tell groups apart."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sfrl.report.groups import Group

PROPORTIONAL = {"schedule_steps": "steps", "steps": "tasks.count", "eval.steps": "env.time_limit"}
FOLLOWING = {
    "tasks.held_out": "tasks.train",
    "tasks.validation": "tasks.train",
    "library.adapted": "library.add",
    "library.stored_steps": "library.source",
}
"""Each of these keys takes its default from the other."""


def differing_keys(groups: Sequence[Group]) -> list[str]:
    """Without those whose differences only follow from another's."""
    every = dict.fromkeys(key for group in groups for key in group.settings)
    varied = [key for key in every if _varies(key, groups)]
    keys = [key for key in varied if not _keeps_its_proportion(key, groups)]
    for key, leader in FOLLOWING.items():
        others = [other for other in keys if other != key]
        if leader in keys and distinct(groups, others) == distinct(groups, keys):
            keys = others
    return keys


def signature(group: Group, keys: Iterable[str]) -> str:
    """Equal for groups that agree on these keys."""
    return json.dumps([group.settings.get(key) for key in keys], sort_keys=True)


def distinct(groups: Sequence[Group], keys: Sequence[str]) -> int:
    return len({signature(group, keys) for group in groups})


def _varies(key: str, groups: Sequence[Group]) -> bool:
    """A key that only some have follows from a choice of kind, unless it is a free keyword."""
    return distinct([g for g in groups if key in g.settings or "kwargs." in key], [key]) > 1


def _keeps_its_proportion(key: str, groups: Sequence[Group]) -> bool:
    pairs: list[tuple[Any, Any]] = [
        (group.settings.get(key), group.settings.get(PROPORTIONAL.get(key, ""))) for group in groups
    ]
    return all(x and leader for x, leader in pairs) and len({x / y for x, y in pairs}) == 1

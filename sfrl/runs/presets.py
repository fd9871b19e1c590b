"""Fitting an experiment's values to what its user chose. Nothing that was stated changes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ESTIMATORS
from sfrl.deep.settings import DeepSettings
from sfrl.runs.config import AGENTS, Config
from sfrl.runs.loading import TrainedRuns
from sfrl.runs.trees import flatten, validated

Tree = dict[str, Any]
IsStated = Callable[[str], bool]
RIVALS = ((("hold", 1), ("nearby", False)), (("priority", 0), ("recency", 0)))
"""Agent settings that exclude each other, each with the value that turns it off."""


def fit_preset(values: Tree, is_stated: IsStated, is_chosen: IsStated) -> None:
    """A key `is_chosen` if it is stated, or set by an experiment other than a general one.

    `for_joints` holds an experiment's other values for per-joint actions.
    """
    for_joints = values.pop("for_joints", None)
    if not (agent := AGENTS.get(str(flatten(values).get("agent.kind")))):
        return
    for group in {"returns", "features"} - agent.model_construct().uses:
        if not is_stated(group):
            values[group] = None
    has_dataset = flatten(values).get("dataset.source")
    if has_dataset:  # or what was learned by playing would pass for the dataset's
        is_meant = is_stated if is_stated("dataset.source") else is_chosen
        _overlay(values, {"steps": None}, is_meant)
    if has_dataset or not issubclass(agent, DeepSettings):
        _number_actions_whole(values)
    elif for_joints and _has_joints(values):
        _overlay(values, for_joints, is_chosen)

    flat = flatten(values)
    estimator = ESTIMATORS.get(str(flat.get("returns.name")))
    if estimator and estimator.needs_greedy_target:
        _overlay(values, {"agent": {"target_epsilon": 0}}, is_stated)
    for pair in RIVALS:
        for (key, off), (rival, rival_off) in (pair, pair[::-1]):
            name = f"agent.{key}"
            if is_chosen(name) and flat.get(name, off) != off:
                _overlay(values, {"agent": {rival: rival_off}}, is_stated)
    if flatten(values).get("agent.hold") == 1:
        _overlay(values, {"agent": {"scouts": 0}}, is_stated)


def _number_actions_whole(values: Tree) -> None:
    if flatten(values).get("env.per_joint"):
        raise SfrlError("env.per_joint=true needs a deep agent, and cannot take a dataset")
    if "env.per_joint" in flatten(values):
        values["env"] = values["env"] | {"per_joint": False}


def _has_joints(values: Tree) -> bool:
    """What fails here fails again, with its message, unless a resumed run can do without it."""
    with suppress(SfrlError):
        if source := flatten(values).get("library.source"):  # which a library takes its env from
            return bool(TrainedRuns(str(source)).record.get("spec", {}).get("per_joint"))
    with suppress(SfrlError):
        return bool(validated(Config, {"env": values["env"]}).env.spec().joints)
    return False


def _overlay(values: Tree, others: Tree, is_stated: IsStated) -> None:
    for key, value in others.items():
        if not isinstance(value, dict):
            values |= {} if is_stated(key) else {key: value}
            continue
        old = values.get(key) or {}
        if key == "returns" and "name" in value:  # another estimator can take over only `n`
            if is_stated("returns.name") or is_stated("returns.lam"):
                continue
            old = {name: x for name, x in old.items() if is_stated(f"returns.{name}")}
        values[key] = old | {name: x for name, x in value.items() if not is_stated(f"{key}.{name}")}

"""Fitting an experiment's values to what its user chose. Nothing that was stated changes."""

from collections.abc import Callable
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ESTIMATORS
from sfrl.runs.config import AGENTS, Config, flatten, validated

Tree = dict[str, Any]
IsStated = Callable[[str], bool]


def fit_preset(values: Tree, is_stated: IsStated) -> None:
    """`for_joints` holds an experiment's other values for per-joint actions."""
    for_joints = values.pop("for_joints", None)
    if not (agent := AGENTS.get(str(flatten(values).get("agent.kind")))):
        return
    uses = agent.model_construct().uses
    for group in {"returns", "features"} - uses:
        if not is_stated(group):
            values[group] = None
    if "dataset" not in uses or flatten(values).get("dataset.source"):
        _number_actions_whole(values)
    elif for_joints and _has_joints(values):
        _overlay(values, for_joints, is_stated)

    flat = flatten(values)
    estimator = ESTIMATORS.get(str(flat.get("returns.name")))
    if estimator and estimator.needs_greedy_target:
        _overlay(values, {"agent": {"target_epsilon": 0}}, is_stated)
    if flat.get("agent.hold") == 1:
        _overlay(values, {"agent": {"scouts": 0}}, is_stated)


def _number_actions_whole(values: Tree) -> None:
    if flatten(values).get("env.per_joint"):
        raise SfrlError("env.per_joint=true needs a deep agent, and cannot take a dataset")
    if "env.per_joint" in flatten(values):
        values["env"] = values["env"] | {"per_joint": False}


def _has_joints(values: Tree) -> bool:
    try:
        return bool(validated(Config, {"env": values["env"]}).env.spec().joints)
    except SfrlError:  # a saved run may name the environment; if not, the error comes again
        return False


def _overlay(values: Tree, others: Tree, is_stated: IsStated) -> None:
    for key, value in others.items():
        if isinstance(value, dict) and key != "returns":  # an estimator's values go together
            unstated = {name: x for name, x in value.items() if not is_stated(f"{key}.{name}")}
            values[key] = (values.get(key) or {}) | unstated
        elif not is_stated(key):
            values[key] = value

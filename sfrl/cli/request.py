"""Composed values as a request, for the commands and for Python alike."""

from collections.abc import Collection, Mapping
from typing import Any

import yaml

from sfrl.cli.composition import CONF, has_file
from sfrl.runs.config import AGENTS, TAGS, AnyAgent, AnyEnv, AnyFeatures
from sfrl.runs.request import TrainRequest, touches
from sfrl.runs.trees import flatten

KINDS = {"env": AnyEnv.__args__, "agent": AnyAgent.__args__, "features": AnyFeatures.__args__}
GENERAL_EXPERIMENTS = {f"gymnasium_{agent}" for agent in AGENTS}


def train_request(
    values: dict[str, Any],
    keys: Collection[str],
    choices: Mapping[str, str],
    replaced: Collection[str] = (),
) -> TrainRequest:
    """`replaced` are the groups, besides those in `choices`, that came from another kind's file."""
    for group in KINDS.keys() & {*choices, *replaced}:
        for key in _keys_of_other_kinds(group, (values.get(group) or {}).get("kind")):
            if not touches(f"{group}.{key}", keys):  # the experiment set it, for its own kind
                values[group].pop(key, None)
    return TrainRequest(values, keys, choices, _tuned_keys(values.get("experiment")))


def _keys_of_other_kinds(group: str, kind: Any) -> set[str]:
    fields = {x.model_fields["kind"].default: set(x.model_fields) for x in KINDS[group]}
    return set().union(*fields.values()) - fields[kind] if kind in list(fields) else set()


def _tuned_keys(experiment: Any) -> set[str]:
    """Those set by a file in conf/experiment, and by any between it and a general experiment."""
    if experiment in GENERAL_EXPERIMENTS or not has_file("experiment", experiment):
        return set()
    tree = yaml.safe_load((CONF / "experiment" / f"{experiment}.yaml").read_bytes()) or {}
    keys: set[str] = set()
    for entry in tree.pop("defaults", ()):
        if isinstance(entry, dict):
            keys |= {f"{x}.{TAGS[x]}" for x in chosen_in(entry).keys() & TAGS.keys()}
        else:
            keys |= _tuned_keys(entry)
    own = flatten(tree)
    if own.get("dataset.source"):  # what it builds on chose its steps for learning by play
        keys.discard("steps")
    return keys | set(own)


def chosen_in(entry: dict[str, Any]) -> dict[str, str]:
    """The files that an entry of a defaults list chooses, by group."""
    return {key.split()[-1].lstrip("/"): str(x) for key, x in entry.items()}

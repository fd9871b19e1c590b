"""The keywords of `sfrl.train` as a request: an experiment, with overrides."""

import os
from collections.abc import Mapping
from typing import Any

from omegaconf import OmegaConf

from sfrl.cli.composition import CONF, CONFIG_ERRORS, compose, has_file
from sfrl.cli.implied import implied_env, implied_experiment
from sfrl.cli.request import train_request
from sfrl.core.dataset import Dataset
from sfrl.core.errors import SfrlError
from sfrl.core.settings import Settings
from sfrl.runs.config import TAGS
from sfrl.runs.request import TrainRequest
from sfrl.runs.trees import flatten


def request_of(experiment: str | None, keywords: dict[str, Any]) -> TrainRequest:
    """Merged here and not by OmegaConf, which cannot hold a class, a function or an array."""
    if (dataset := keywords.get("dataset")) is not None:
        keywords = keywords | {"dataset": _dataset_group(dataset)}
    given = {key: _plain(value) for key, value in keywords.items() if key != "stated"}
    choices = {group: given.pop(group) for group in TAGS if isinstance(given.get(group), str)}
    if given.get("env") is not None:
        given["env"] = _env_group(given["env"])
    kinds = {group: _kind(given, group) for group in TAGS}
    named = kinds | choices
    env = named["env"] or implied_env([key for key, x in flatten(given).items() if x is not None])
    name = experiment or implied_experiment(env, named["agent"])

    preset = _preset({"experiment": name} | choices)
    if replaced := {g: kind for g, kind in kinds.items() if kind not in (None, _kind(preset, g))}:
        with_files = {group: kind for group, kind in replaced.items() if has_file(group, str(kind))}
        preset = _preset({"experiment": name} | choices | with_files)
        preset |= {group: {} for group in replaced if group not in with_files}
    if (given.get("env") or {}).get("factory") and preset["env"].get("id"):
        preset["env"] |= {"id": None, "kwargs": {}}  # those of the environment that it replaces

    keys = [*flatten(given), *(f"{group}.{TAGS[group]}" for group in choices)]
    keys += ["experiment"] * (experiment is not None)
    return train_request(_merged(preset, given), keys, choices, replaced)


def _plain(value: Any) -> Any:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True)
    if isinstance(value, Settings):
        keys = value.model_fields_set | {"kind"}
        return {key: _plain(x) for key, x in value if key in keys}
    if isinstance(value, Mapping):
        return {key: _plain(x) for key, x in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _env_group(env: Any) -> dict[str, Any]:
    if callable(env):
        env = {"factory": env}
    if not isinstance(env, dict):
        raise SfrlError(
            f"env is a {type(env).__name__}, and must be a dict of settings or a function that "
            "makes a new environment on every call, such as `lambda: MyEnv()`"
        )
    kind = implied_env([f"env.{key}" for key in env])
    return {"kind": kind} | env if kind else env


def _dataset_group(dataset: Any) -> Any:
    """A path or named arrays stand for the group's `source`."""
    if isinstance(dataset, Settings):
        return dataset
    is_group = isinstance(dataset, Mapping) and "source" in dataset
    group = dict(dataset) if is_group else {"source": dataset}
    source = group["source"]
    return group | {"source": Dataset(source)} if isinstance(source, Mapping) else group


def _kind(tree: dict[str, Any], group: str) -> Any:
    values = tree.get(group) or {}
    if not isinstance(values, dict):
        raise SfrlError(f"{group}={values!r} must be a dict of settings, or a name")
    return values.get(TAGS[group])


def _preset(choices: dict[str, Any]) -> dict[str, Any]:
    for group, option in choices.items():
        if not has_file(group, option):
            known = ", ".join(sorted(path.stem for path in (CONF / group).glob("*.yaml")))
            raise SfrlError(f"there is no {group}={option}. Choose from {known}.")
    try:
        return compose([f"{group}={option}" for group, option in choices.items()])
    except CONFIG_ERRORS as error:
        raise SfrlError(str(error)) from error


def _merged(preset: Any, given: Any) -> Any:
    if not (isinstance(preset, dict) and isinstance(given, dict)):
        return given
    return preset | {key: _merged(preset.get(key), value) for key, value in given.items()}

"""Filling in the settings whose defaults depend on the environment or on other settings."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.gpi import directions
from sfrl.core.settings import DEFAULT_STEPS, Settings
from sfrl.deep.features.settings import GivenFeatures
from sfrl.deep.settings import DEFAULT_RETURNS, DeepSettings
from sfrl.runs.config import Config
from sfrl.runs.keyword_tasks import with_keyword_tasks
from sfrl.tasks.lists import Tasks
from sfrl.tasks.loading import TaskList, load_tasks

EVALUATIONS = 8

S = TypeVar("S", bound=Settings)


def with_defaults(settings: S, **defaults: Any) -> S:
    """Fill the values that are None."""
    unset = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
    return settings.model_copy(update=unset)


def resolve(config: Config, saved: Config | None = None) -> Config:
    """Leave nothing open, and spell the tasks out. Schedules keep the lengths that were `saved`."""
    config = _resolve_tasks(config, is_new=saved is None)
    if config.env.has_keyword_tasks:
        config = with_keyword_tasks(config, is_new=saved is None)
    tasks = len(config.tasks.train) or config.tasks.count or 1
    config = with_defaults(
        config, steps=0 if config.dataset.source else config.agent.default_steps(tasks)
    )
    config = with_defaults(config, schedule_steps=saved.schedule_steps if saved else config.steps)
    groups = {"returns": DEFAULT_RETURNS, "features": GivenFeatures()}
    config = with_defaults(config, **{key: groups[key] for key in config.agent.uses & set(groups)})
    if isinstance(config.agent, DeepSettings):
        agent = config.agent.for_environment(config.env.spec())
        config = config.model_copy(update={"agent": agent})
    every = -(-(config.schedule_steps or DEFAULT_STEPS) // EVALUATIONS)
    evaluation = with_defaults(config.eval, every=every, steps=config.env.evaluation_steps())
    if evaluation.candidates is not None:
        features = config.env.spec().feature_names
        spelled = load_tasks(evaluation.candidates, features, "eval.candidates").entries(features)
        evaluation = evaluation.model_copy(update={"candidates": spelled})
    return config.model_copy(update={"eval": evaluation})


def _resolve_tasks(config: Config, is_new: bool) -> Config:
    features, given = config.env.spec().feature_names, config.tasks
    standard = config.agent.standard_splits(*config.env.standard_tasks(features))

    def split(name: str, listed: TaskList) -> Tasks:
        return config.env.load_tasks(standard[name] if listed is None else listed, f"tasks.{name}")

    if config.env.has_keyword_tasks:
        standard = {"validation": given.train, "held_out": []}
    train, held_out = split("train", given.train), split("held_out", given.held_out)
    validation = split("validation", given.validation)
    if train and given.count:
        given = given.model_copy(update={"count": None})  # a list replaces the experiment's draws
    if not train and not given.count:
        raise SfrlError("tasks.train is empty: name at least one task")
    if given.sampling is not None and (
        len(given.sampling) != len(train) or not any(given.sampling)
    ):
        raise SfrlError(
            f"tasks.sampling needs a share for each of the {len(train)} training tasks, not all 0"
        )
    if given.held_out is None:
        held_out = held_out.without(train)
        held_out = held_out if given.validation is None else _unlike(held_out, validation)
    if given.validation is None and validation:
        validation = _unlike(validation, held_out) or _unlike(train, held_out)
    elif is_new and (leaked := validation.without(_unlike(validation, held_out))):
        raise SfrlError(
            f"tasks.validation holds the held-out task {leaked.names[0]}, so a sweep would be "
            "tuned on it. Take it out of one of the two."
        )
    splits = {"train": train, "validation": validation, "held_out": held_out}
    entries = {name: tasks.entries(features) for name, tasks in splits.items()}
    return config.model_copy(update={"tasks": given.model_copy(update=entries)})


def _unlike(tasks: Tasks, others: Tasks) -> Tasks:
    """The tasks that are none of `others`. A positive multiple of a task is the same task."""
    ours, theirs = (replace(x, weights=directions(x.weights).round(9)) for x in (tasks, others))
    return tasks.select(np.flatnonzero(theirs.find(ours) < 0))

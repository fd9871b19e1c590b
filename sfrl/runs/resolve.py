"""Filling in the settings whose defaults depend on the environment or on other settings."""

from typing import Any, TypeVar

from sfrl.core.errors import SfrlError
from sfrl.core.settings import DEFAULT_STEPS, Settings
from sfrl.deep.settings import DEFAULT_RETURNS, GivenFeatures
from sfrl.runs.config import Config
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
    config = _resolve_tasks(config)
    tasks = len(config.tasks.train) or config.tasks.count or 1
    config = with_defaults(config, steps=config.agent.default_steps(tasks))
    config = with_defaults(config, schedule_steps=saved.schedule_steps if saved else config.steps)
    groups = {"returns": DEFAULT_RETURNS, "features": GivenFeatures()}
    config = with_defaults(config, **{key: groups[key] for key in config.agent.uses & set(groups)})
    every = -(-(config.schedule_steps or DEFAULT_STEPS) // EVALUATIONS)
    evaluation = with_defaults(config.eval, every=every, steps=config.env.evaluation_steps())
    return config.model_copy(update={"eval": evaluation})


def _resolve_tasks(config: Config) -> Config:
    features, given = config.env.spec().feature_names, config.tasks
    standard = config.agent.standard_splits(*config.env.standard_tasks(features))

    def split(name: str, listed: TaskList) -> Tasks:
        return load_tasks(standard[name] if listed is None else listed, features, f"tasks.{name}")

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
    splits = {
        "train": train,
        "validation": validation,
        "held_out": held_out.without(train) if given.held_out is None else held_out,
    }
    entries = {name: tasks.entries(features) for name, tasks in splits.items()}
    return config.model_copy(update={"tasks": given.model_copy(update=entries)})

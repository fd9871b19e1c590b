"""Deciding the tasks of a library that grows from a trained run."""

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.library import reward_coordinates, slot_for
from sfrl.core.state import Array
from sfrl.runs import checkpoint
from sfrl.runs.config import Config, validated
from sfrl.runs.folder import RunFolder
from sfrl.runs.resolve import load_tasks, resolve, with_defaults

INHERITED = (
    *("seed", "runs", "gamma", "env.", "features."),
    *(
        f"agent.{key}"
        for key in ("kind", "envs", "hidden", "activation", "normalise", "shared", "bins")
    ),
)


def read_source(source: str, prefix: str = "") -> checkpoint.Checkpoint:
    return checkpoint.load(RunFolder(source).checkpoint, prefix)


def stored_steps(source: str) -> int:
    """The transitions in each of the source's replays."""
    length, _, envs, _ = read_source(source, "replay/").state["replay/rows"].shape
    return int(length * envs)


def with_grown_tasks(config: Config) -> Config:
    """Set `tasks.train` to the library's tasks, and `library.add` to those that are new in it."""
    settings = config.library
    if settings.source is None:
        return config
    saved = read_source(settings.source, "replay/")
    source = validated(Config, saved.record["config"])
    config = config.model_copy(
        update={"tasks": with_defaults(config.tasks, train=source.tasks.train)}
    )
    _require_same_setting(config, source)

    features = config.env.spec().feature_names
    tasks = load_tasks(config.tasks.train, features, "tasks.train")
    if settings.limit is not None and settings.limit < len(tasks):
        raise SfrlError(f"library.limit={settings.limit} is below the {len(tasks)} tasks it has")
    kept = list(range(len(tasks)))
    tasks += load_tasks(settings.add, features, "library.add")
    points = reward_coordinates(tasks.weights, _stored_features(source, saved.state["replay/rows"]))
    for index in range(len(kept), len(tasks)):
        slot = slot_for(points[index], points[kept], settings.limit, settings.min_distance)
        if slot is not None:
            kept[slot : slot + 1] = [index]
    train = tasks.select(kept)
    added = train.without(load_tasks(source.tasks.train, features, "tasks.train"))
    if settings.add and not added:
        raise SfrlError(
            f"every task in library.add is within library.min_distance={settings.min_distance} "
            "of one that the library has, so there is nothing to add"
        )
    return config.model_copy(
        update={
            "tasks": config.tasks.model_copy(update={"train": train.entries(features)}),
            "library": settings.model_copy(update={"add": added.entries(features)}),
        }
    )


def _require_same_setting(config: Config, source: Config) -> None:
    if source.agent.kind != "sfdqn" or getattr(source.features, "learn_w", True):
        raise SfrlError(
            "library.source must be an SFDQN run with given φ and w: a new task's rewards are "
            "worked out from the φ in its replay"
        )
    unsampled = config.model_copy(update={"tasks": source.tasks})
    ours, theirs = resolve(unsampled).results_settings(), source.results_settings()
    if differing := [k for k in theirs if k.startswith(INHERITED) and ours.get(k) != theirs[k]]:
        overrides = " ".join(f"{key}={theirs[key]}".replace(" ", "") for key in differing)
        raise SfrlError(f"a library keeps its source's setting, so it needs {overrides}")


def _stored_features(source: Config, rows: Array) -> Array:
    """φ [sample, feature] of the first run: all runs must agree on the library's tasks."""
    from sfrl.deep.replay import Transitions, column_widths

    spec = source.env.spec()
    ends = np.cumsum(column_widths(spec.obs_size, len(spec.feature_names)))
    features = Transitions(*np.split(rows[:, 0], ends[:-1], axis=-1)).features
    return features.reshape(-1, features.shape[-1])

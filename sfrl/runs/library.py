"""Deciding the tasks of a library that grows from a trained run."""

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.runs import checkpoint
from sfrl.runs.config import Config, LibrarySettings, flatten, saved_config
from sfrl.runs.folder import RunFolder
from sfrl.runs.loading import TrainedRuns
from sfrl.runs.request import TrainRequest, touches
from sfrl.runs.same_environment import require_same_episodes
from sfrl.tasks.library import reward_coordinates, slot_for
from sfrl.tasks.lists import Tasks
from sfrl.tasks.loading import load_tasks

INHERITED = ("seed", "runs", "gamma", "env", "features", "agent.kind")
"""What a library keeps of its source, with the settings that its agent calls `inherited`."""


def read_source(source: str, prefix: str = "") -> checkpoint.Checkpoint:
    return checkpoint.load(RunFolder(source).checkpoint, prefix)


def with_inherited(config: Config, request: TrainRequest) -> Config:
    """Give a new library its source's setting. A stated value that differs is refused."""
    if config.library.source is None:
        return config
    trained = TrainedRuns(config.library.source)
    source = trained.config
    if "library" not in source.agent.uses or not source.features or source.features.from_rewards:
        raise SfrlError(
            "library.source must be an SFDQN run with given φ and w: a new task's rewards are "
            "worked out from the φ in its replay"
        )
    inherited = (*INHERITED, *(f"agent.{key}" for key in source.agent.inherited))
    _require_same_setting(config, source, inherited, request)

    tree, theirs = config.model_dump(), source.model_dump()
    tree |= {key: theirs[key] for key in INHERITED if key in theirs}
    tree["agent"] |= {key: theirs["agent"][key] for key in ("kind", *source.agent.inherited)}
    tree["agent"] |= {key: theirs["agent"][key] for key in _unstated_targets(config, request)}
    if request.states("env"):  # a live factory can be called, where its saved name may not be
        tree["env"] |= {k: x for k, x in config.env if request.states(f"env.{k}")}
    if not request.states("tasks.train"):
        tree["tasks"]["train"] = None
    config = saved_config(tree)
    require_same_episodes(trained, config.env)
    return config


def _unstated_targets(config: Config, request: TrainRequest) -> list[str]:
    """The settings that say which policies the heads evaluate, unless the user chose them."""
    if "agent" in request.choices:
        return []
    greedy = config.returns and config.returns.estimator.needs_greedy_target
    keys = ["target_gpi"] if greedy else ["target_gpi", "target_epsilon"]
    return [key for key in keys if not request.states(f"agent.{key}")]


def with_grown_tasks(config: Config, resumed: Config | None) -> Config:
    """Set `tasks.train` to the library's tasks, and fill in the rest of `library`.

    A run that is `resumed` keeps what it started with, whatever has become of its source.
    """
    if config.library.source is None:
        return config
    features = config.env.spec().feature_names
    wanted = load_tasks(config.library.add, features, "library.add")
    if resumed and resumed.library.source:
        train, found = (
            resumed.tasks.train,
            resumed.library.model_dump(include={"adapted", "stored_steps"}),
        )
    else:
        saved = read_source(config.library.source, "replay/features")
        source = saved_config(saved.record["config"])
        # The first run's φ, since all runs must agree on the library's tasks.
        stored = saved.state["replay/features"][:, 0].reshape(-1, len(features))
        old = load_tasks(source.tasks.train, features, "tasks.train")
        listed = config.tasks.train
        if listed is not None and not np.array_equal(
            load_tasks(listed, features, "tasks.train").weights, old.weights
        ):
            raise SfrlError(
                "a library starts with its source's tasks.train: put others in library.add"
            )
        tasks = _admit(config.library, old, wanted, stored)
        train = tasks.entries(features)
        found = {
            "adapted": tasks.without(old).entries(features),
            "stored_steps": len(stored),
        }
    library = config.library.model_copy(update=found | {"add": wanted.entries(features)})
    return config.model_copy(
        update={"tasks": config.tasks.model_copy(update={"train": train}), "library": library}
    )


def _admit(settings: LibrarySettings, old: Tasks, wanted: Tasks, features: Array) -> Tasks:
    """The library after Theorem 2's rule has met each wanted task in turn."""
    if settings.limit is not None and settings.limit < len(old):
        raise SfrlError(f"library.limit={settings.limit} is below the {len(old)} tasks it has")
    tasks, kept = old + wanted, list(range(len(old)))
    points = reward_coordinates(tasks.weights, features)
    for index in range(len(old), len(tasks)):
        slot = slot_for(points[index], points[kept], settings.limit, settings.min_distance)
        if slot is not None:
            kept[slot : slot + 1] = [index]
    if wanted and max(kept) < len(old):
        raise SfrlError(
            f"every task in library.add is within library.min_distance={settings.min_distance} "
            "of one that the library has, so there is nothing to add"
        )
    return tasks.select(kept)


def _require_same_setting(
    config: Config, source: Config, inherited: tuple[str, ...], request: TrainRequest
) -> None:
    groups = {key.split(".")[0] for key in inherited}
    ours, theirs = (flatten(x.model_dump(mode="json", include=groups)) for x in (config, source))
    binding = (key for key in theirs | ours if touches(key, inherited) and request.states(key))
    if differing := [key for key in binding if ours.get(key) != theirs.get(key)]:
        overrides = " ".join(f"{key}={theirs.get(key)}".replace(" ", "") for key in differing)
        raise SfrlError(
            f"a library keeps the setting of its source ({source.experiment}), "
            f"so it needs {overrides}"
        )

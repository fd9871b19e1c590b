"""Deciding the tasks of a library that grows from a trained run."""

from contextlib import closing

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.runs import checkpoint
from sfrl.runs.config import Config, LibrarySettings, saved_config
from sfrl.runs.folder import RunFolder
from sfrl.runs.loading import TrainedRuns
from sfrl.tasks.library import reward_coordinates, slot_for
from sfrl.tasks.lists import Tasks


def read_source(source: str, prefix: str = "") -> checkpoint.Checkpoint:
    return checkpoint.load(RunFolder(source).checkpoint, prefix)


def with_grown_tasks(config: Config, resumed: Config | None) -> Config:
    """Set `tasks.train` to the library's tasks, and fill in the rest of `library`.

    A run that is `resumed` keeps what it started with, whatever has become of its source.
    """
    if config.library.source is None:
        return config
    features = config.env.spec().feature_names
    wanted = config.env.load_tasks(config.library.add, "library.add")
    if resumed and resumed.library.source:
        learning = resumed.features
        train, found = (
            resumed.tasks.train,
            resumed.library.model_dump(include={"adapted", "stored_steps"}),
        )
    else:
        saved = read_source(config.library.source, "replay/features")
        source = saved_config(saved.record["config"])
        # The first run's φ, since all runs must agree on the library's tasks.
        stored = np.concatenate(saved.state["replay/features"][:, 0])
        old, listed = (
            config.env.load_tasks(x.tasks.train, "tasks.train") for x in (source, config)
        )
        if not np.array_equal(old.find(listed), old.find(old)):
            raise SfrlError(
                "a library starts with its source's tasks.train: put others in library.add"
            )
        learning, every = source.features, old + wanted
        if isinstance(learning, LearnedFeatures) and not learning.learned_from:
            learning = learning.model_copy(update={"learned_from": len(old)})
        fitted = fitted_weights(config, every, runs=1)
        points = reward_coordinates(every.weights if fitted is None else fitted[0], stored)
        tasks = _admit(config.library, old, wanted, points)
        train = tasks.entries(features)
        found = {
            "adapted": tasks.without(old).entries(features),
            "stored_steps": len(stored),
        }
    library = config.library.model_copy(update=found | {"add": wanted.entries(features)})
    splits = config.tasks.model_copy(update={"train": train})
    if isinstance(config.features, LearnedFeatures) and isinstance(learning, LearnedFeatures):
        learning = config.features.model_copy(update={"learned_from": learning.learned_from})
        config = config.model_copy(update={"features": learning})
    return config.model_copy(update={"tasks": splits, "library": library})


def fitted_weights(config: Config, tasks: Tasks, runs: int | None = None) -> Array | None:
    """[run, task, feature] the tasks as a source that knows only rewards is told them.

    Its own tasks keep their weights. Others are fitted to its transitions, or else to random play.
    """
    if not (config.library.source and config.from_rewards):
        return None
    trained = TrainedRuns(config.library.source)
    source = trained.config.model_copy(update={"env": config.env, "eval": config.eval})
    with closing(source.evaluator({"adapted": tasks})) as evaluator:
        policies = map(trained.policy, range(runs or source.runs))
        fitted = np.array([evaluator.told(policy, from_replay=True) for policy in policies])
    fitted = fitted[:, evaluator.tasks.find(tasks)]
    is_new = source.splits()["train"].find(tasks) < 0
    if len(unseen := np.flatnonzero(is_new & ~fitted.any(2).all(0))):
        raise SfrlError(
            f"{tasks.names[unseen[0]]} paid no reward in the transitions that it was fitted to, so "
            "a head has nothing to learn. Raise eval.fit_samples, or leave it out."
        )
    return fitted


def _admit(settings: LibrarySettings, old: Tasks, wanted: Tasks, points: Array) -> Tasks:
    """The library after Theorem 2's rule has met each wanted task in turn.

    `points` are the reward coordinates of the old tasks, then of those wanted.
    """
    if settings.limit is not None and settings.limit < len(old):
        raise SfrlError(f"library.limit={settings.limit} is below the {len(old)} tasks it has")
    tasks, kept = old + wanted, list(range(len(old)))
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

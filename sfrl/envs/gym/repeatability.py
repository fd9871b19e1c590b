"""Whether a seed and the actions since decide an episode, as resuming and evaluation assume."""

import pickle
import time
import zlib
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from sfrl.core.actions import Tabulate
from sfrl.core.errors import SfrlError
from sfrl.core.precision import refuse_hidden_variation
from sfrl.core.state import Array
from sfrl.core.streams import generator
from sfrl.envs.gym.copies import Copies, Copy, Recipe
from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.generators import SharedGenerators, isolated
from sfrl.envs.gym.wrappers import layers

TRIAL_STEPS, FINGERPRINT_PARTS = 64, 32
NO_NORMALISING = "sfrl scales observations and features itself, so they need no normalising."


class Trial(NamedTuple):
    """What a fixed series of seeds and actions gives."""

    obs: list[Array]
    features: list[Array]  # φ, and whether the episode ended
    seconds: float  # for a typical step

    def matches(self, other: "Trial") -> bool:
        return _same(self.obs, other.obs) and _same(self.features, other.features)

    def fingerprint(self) -> list[list[float]]:
        """[part, 2] weighted sums of its values and of their sizes. Rounding hardly moves them."""
        sums = []
        for rows in (self.obs, self.features):
            values = np.array([np.resize(row, len(rows[0])) for row in rows], np.float64)
            values *= generator(0, "fingerprint").uniform(1, 2, values.shape)
            parts = np.array_split(values, min(FINGERPRINT_PARTS, values.shape[1]), axis=1)
            sums += [[float(part.sum()), float(np.abs(part).sum())] for part in parts]
        return sums


class Habits(NamedTuple):
    repeatable: bool
    ignores_seed: bool  # as far as the trial went
    trial: Trial  # of a new copy


def _same(ours: list[Array], theirs: list[Array]) -> bool:
    return [x.tobytes() for x in ours] == [x.tobytes() for x in theirs]


def trial(copy: Copy, seed: int = 0) -> Trial:
    observations, features, seconds, ended = [], [], [], True
    for t, action in enumerate(copy.table.random_numbers(generator(0, "trial"), TRIAL_STEPS)):
        if ended:
            copy.play((seed, t, ()))
        started = time.thread_time()
        obs, phi, terminated, truncated = copy.step(action)
        seconds.append(time.thread_time() - started)
        ended = terminated or truncated
        observations.append(obs)
        features.append(np.append(phi, ended))
    return Trial(observations, features, float(np.median(seconds)))


def habits(recipe: Recipe, tabulate: Tabulate) -> Habits:
    """Refuses an environment on which evaluation would meet another problem than training."""
    with closing(Copies(recipe, repeatable=False)) as copies:
        first, other = copies.run(trial, {0: 0, 1: 0})
        (again,) = copies.run(trial, {0: 0})
        (env,) = copies.run(lambda copy, _: copy.env, {0: None})
    if first.matches(again):
        if not first.matches(other):
            raise SfrlError(
                f"two copies of {type(env.unwrapped).__name__} differ, given the same seed and "
                "actions, so evaluation would not meet the copies that were trained on. Draw what "
                "is random in `reset` from self.np_random, or in `__init__` from a fixed seed."
            )
        with closing(Copies(recipe, repeatable=True)) as copies:  # timed as it will run
            (reseeded,) = copies.run(trial, {0: 1})
        _check_precision(first, reseeded)
        return Habits(True, first.matches(reseeded), first._replace(seconds=reseeded.seconds))
    wrappers = list(layers(env))[:-1]
    culprit = next((w for w in wrappers if _normalises(w, recipe.features)), None)
    if culprit is None and first.matches(other):  # no chance is at work: something is remembered
        culprit = _remembering_wrapper(recipe, wrappers, tabulate)
    if culprit is not None:
        raise SfrlError(
            f"the wrapper {type(culprit).__name__} keeps state from one episode to the next, so "
            "evaluation and a saved policy would not see what training saw. Remove it, or clear "
            f"its state in `reset`. {NO_NORMALISING}"
        )
    if first.matches(other) and _observations_drift(first, again):
        raise SfrlError(
            f"{type(env.unwrapped).__name__} shows the same episode differently the second time, "
            f"as if it kept running statistics. Return observations as they are: {NO_NORMALISING}"
        )
    _check_precision(first, other, again)
    return Habits(False, False, first)


def _check_precision(*trials: Trial) -> None:
    rows = [obs for own in trials for obs in own.obs]
    if len(set(map(len, rows))) == 1:  # a batch refuses any others
        refuse_hidden_variation(rows, "the environment's")


def _normalises(wrapper: Env, source: str) -> bool:
    """Gymnasium's and MO-Gymnasium's normalisers, unless they are frozen or change nothing used."""
    matters = isinstance(wrapper, gymnasium.ObservationWrapper) or source != "info"
    return matters and bool(getattr(wrapper, "update_running_mean", False))


def _remembering_wrapper(recipe: Recipe, wrappers: list[Env], tabulate: Tabulate) -> Env | None:
    """The innermost that does not repeat itself, around an environment that does."""
    for depth in range(len(wrappers), -1, -1):
        try:
            if not _layer_repeats(recipe, depth, tabulate):
                return wrappers[depth] if depth < len(wrappers) else None
        except SfrlError:  # only the layers around this one make its spaces usable
            return None
    return None


def _layer_repeats(recipe: Recipe, depth: int, tabulate: Tabulate) -> bool:
    with isolated(), closing(recipe.make()) as env:
        layer = list(layers(env))[depth]
        shared = SharedGenerators(layer)
        shared.use_all()
        actions = tabulate(layer.action_space)
        bare = Recipe(recipe.make, actions, f"{__name__}:_reward_and_features", None)
        with shared.watched():
            copy = Copy(layer, bare, shared)
            return trial(copy).matches(trial(copy))


def _reward_and_features(obs: Any, action: Any, next_obs: Any, reward: Any, info: Any) -> Any:
    """A checksum of all that φ may come from, since an inner layer may not give φ itself."""
    return zlib.crc32(pickle.dumps((reward, info.get("features")))) % 2**24


def _observations_drift(first: Trial, again: Trial) -> bool:
    """The same things happen, yet most observations move, and not by a counter's fixed offset."""
    if not _same(first.features, again.features) or not np.ptp(first.features, axis=0)[:-1].any():
        return False
    before, after = np.array(first.obs, float), np.array(again.obs, float)
    shift = after - before
    moved = np.abs(np.diff(shift, axis=0)) > 1e-3 * np.ptp(before, axis=0) + 1e-6
    return bool((moved.mean(0) > 0.5).any())

"""Copies of a Gymnasium environment as a batch that returns features."""

import weakref
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import Array, State
from sfrl.envs.base import BatchEnv, Episodes, Step
from sfrl.envs.gym.copies import Copy, Recipe
from sfrl.envs.gym.repeatability import Habits
from sfrl.envs.gym.viewer import picture
from sfrl.envs.gym.workers import copies_for

T = TypeVar("T")

MAX_EVALUATION_COPIES = 50


class GymnasiumBatch(BatchEnv):
    """Every episode has its own seed, so a copy's state is that seed and the actions since.

    `restore` plays them again, and nothing is pickled.
    """

    def __init__(self, recipe: Recipe, spec: Spec, habits: Habits, seeds: Sequence[int]) -> None:
        self.spec, self._repeatable = spec, habits.repeatable
        self._copies = copies_for(recipe, habits, len(seeds))
        self._close = weakref.finalize(self, self._copies.close)
        self.reseed(seeds)

    def reseed(self, seeds: Sequence[int]) -> None:
        """Become a new batch with these seeds, but keep the copies that are open."""
        self._seeds, self._everyone = seeds, np.arange(len(seeds))
        self._episodes = np.full(len(seeds), -1)
        # With the observation, these tell whether an episode that is played again is the same.
        self._totals = np.zeros((len(seeds), len(self.spec.feature_names)))
        self._obs = np.zeros((len(seeds), self.spec.obs_size), self.spec.layout.dtype)

    def reset(self) -> Array:
        self._start(self._everyone)
        return self._obs.copy()

    def step(self, actions: Array) -> Step:
        return self.go_on(self.step_only(self._everyone, actions))

    def go_on(self, step: Step) -> Step:
        """After a `step_only` of every copy, start new episodes where they ended."""
        self._totals += step.features
        self._obs = step.final_obs.copy()
        if (ended := step.terminated | step.truncated).any():
            self._start(np.flatnonzero(ended))
        return Step(self._obs.copy(), *step[1:])

    def step_only(self, copies: Array, actions: Array) -> Step:
        """Step some of the copies [n], and start no new episode."""
        orders = dict(zip(copies.tolist(), actions.tolist(), strict=True))
        obs, phi, terminated, truncated = zip(*self._copies.run(Copy.step, orders), strict=True)
        final_obs, features = self._observations(obs), self._features(phi)
        return Step(final_obs, features, np.array(terminated), np.array(truncated), final_obs)

    def ask(self, question: Callable[[Copy, None], T], copies: Sequence[int] = ()) -> list[T]:
        """Of these copies, or of all."""
        return self._copies.run(question, dict.fromkeys(copies or self._everyone.tolist()))

    def state(self) -> State:
        histories = self.ask(Copy.actions)
        return {
            "episodes": self._episodes.copy(),
            "lengths": np.array([len(history) for history in histories]),
            "actions": np.array([a for history in histories for a in history], np.int32),
            "obs": self._obs.copy(),
            "totals": self._totals.copy(),
        }

    def restore(self, state: State) -> Array | None:
        self._episodes = state["episodes"].copy()
        return None if self._repeatable and self._replay(state) else self.reset()

    def render(self, index: int, w: Array) -> Array:
        return self._copies.run(picture, {index: None})[0]

    def close(self) -> None:
        self._close()

    def _replay(self, state: State) -> bool:
        """Whether every copy is now where it was."""
        histories = np.split(state["actions"], state["lengths"].cumsum()[:-1])
        episodes = zip(self._seeds, self._episodes.tolist(), map(list, histories), strict=True)
        obs, totals, ended = zip(
            *self._copies.run(Copy.play, dict(enumerate(episodes))), strict=True
        )
        self._obs = self._observations(obs)
        for row, total in zip(self._totals, totals, strict=True):
            row[:] = total
        if any(ended):
            return False
        if "obs" not in state:  # format 1, in which only `reset` seeded anything
            return not any(self.ask(Copy.needs_seeding))
        found: State = {"obs": self._obs, "totals": self._totals}
        return all(np.array_equal(values, state[name]) for name, values in found.items())

    def _start(self, copies: Array) -> None:
        self._episodes[copies] += 1
        orders = {i: (self._seeds[i], int(self._episodes[i]), ()) for i in copies.tolist()}
        starts = self._copies.run(Copy.play, orders)
        self._obs[copies] = self._observations([obs for obs, _, _ in starts])
        self._totals[copies] = 0

    def _observations(self, rows: Sequence[Array]) -> Array:
        if wrong := set(map(len, rows)) - {self.spec.obs_size}:
            raise SfrlError(
                f"an observation has {wrong.pop()} values, and the environment's "
                f"observation_space has {self.spec.obs_size}. Correct the one or the other."
            )
        obs = np.array(rows, self._obs.dtype)
        if obs.dtype != np.uint8 and not np.isfinite(obs).all():
            raise SfrlError("an observation holds NaN or infinity. Return finite observations.")
        return obs

    def _features(self, rows: Sequence[Array]) -> Array:
        names = self.spec.feature_names
        if wrong := set(map(len, rows)) - {len(names)}:
            raise SfrlError(
                f"φ changed length from {len(names)} to {wrong.pop()}. Return the same number of "
                "features on every step, with zeros for those that do not apply."
            )
        features = np.array(rows)
        if not np.isfinite(features).all():
            name = names[np.argwhere(~np.isfinite(features))[0, 1]]
            raise SfrlError(f"φ holds NaN or infinity in {name}. Return finite features.")
        return features


class GymnasiumEpisodes(Episodes):
    """Keeps a few copies open, and steps only those that still play."""

    capacity = MAX_EVALUATION_COPIES
    env: GymnasiumBatch | None

    def __init__(self, build: Callable[[Sequence[int]], BatchEnv], habits: Habits) -> None:
        super().__init__(build)
        self._habits = habits

    def may_be_certain(self) -> bool:
        return self._habits.ignores_seed

    def were_certain(self) -> Array:
        assert self.env
        return ~np.array(self.env.ask(Copy.may_have_drawn))

    def start(self, seeds: Sequence[int]) -> Array:
        # A copy that remembers earlier episodes would make a result depend on earlier evaluations.
        if self.env is None or not self._habits.repeatable:
            return super().start(seeds)
        self.env.reseed(seeds)
        return self.env.reset()

    def step(self, copies: Array, actions: Array) -> Step:
        assert self.env
        return self.env.step_only(copies, actions)

"""Copies of a Gymnasium environment, stepped in turn in this process."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from gymnasium.utils.seeding import np_random

from sfrl.core import spaces
from sfrl.core.actions import ActionTable
from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.core.streams import generator
from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.features import BUILT_IN, as_vector, copied, feature_function
from sfrl.envs.gym.generators import (
    SPACES_GENERATOR,
    SharedGenerators,
    isolated,
    own_sources,
    seed_sources,
    were_drawn_from,
)

T = TypeVar("T")
Orders = dict[int, Any]
"""An argument for each copy that has work, by the copy's number."""

Episode = tuple[int, int, Sequence[Any]]
"""A copy's seed, the episode's number and the actions so far: all of a copy's state."""


@dataclass(frozen=True)
class Recipe:
    make: Callable[[], Env]
    action_table: ActionTable
    features: str
    feature_keys: tuple[Any, ...] | None
    info_has_features: bool = False
    id: str = ""
    """If `make` looks it up in Gymnasium's registry."""


class Copy:
    """One environment. It shares no array with anyone, since it may reuse or edit any."""

    def __init__(self, env: Env, recipe: Recipe, shared: SharedGenerators) -> None:
        self.env, self._recipe, self._shared = env, recipe, shared
        self._own = own_sources(env)
        self._flatten = spaces.flattener(env.observation_space)
        self._features = feature_function(recipe.features)
        self._has_function = recipe.features not in BUILT_IN
        self.table = recipe.action_table
        self._actions: list[Any] = []
        self._obs: Any = None
        self._drew_shared = False
        for space in (env.unwrapped.action_space, env.unwrapped.observation_space):
            space._np_random = SPACES_GENERATOR

    def play(self, episode: Episode) -> tuple[Array, Any, bool]:
        """Start an episode and take its actions: the observation, Σ φ, and whether it ended."""
        seed, number, actions = episode
        random = generator(seed, "episode", number)
        self._episode, self._actions = (seed, number), []
        self._seed = int(random.integers(2**31))
        self.env.unwrapped.np_random = random  # for a `reset` that ignores its seed
        seed_sources(self._own | self._shared.in_use, self._seed)
        raw, _ = self.env.reset(seed=self._seed)
        self._drew_shared = were_drawn_from(self._shared.in_use, self._seed)
        self._obs = copied(raw) if self._has_function else None
        obs, total = self._flat(raw), np.zeros(1)
        for action in actions:
            obs, phi, terminated, truncated = self.step(action)
            total = total + phi
            if terminated or truncated:
                return obs, total, True
        return obs, total, False

    def step(self, number: Any) -> tuple[Array, Array, bool, bool]:
        """The observation, φ, and whether the episode terminated or was truncated."""
        recipe = self._recipe
        self._actions.append(number)
        if shared := self._shared.in_use:
            seed_sources(shared, self._seed, len(self._actions))
        raw, reward, terminated, truncated, info = self.env.step(self.table[number])
        obs = self._flat(raw)
        if self._has_function:
            last, self._obs = self._obs, copied(raw)
            phi = self._features(last, self.table[number], *map(copied, (raw, reward, info)))
        elif recipe.features == "auto" and ("features" in info) != recipe.info_has_features:
            raise SfrlError(
                '`step` returns info["features"] on some steps only. Return it on every step, '
                "with zeros where nothing happens, or set env.features=reward."
            )
        else:
            phi = self._features(None, None, None, reward, info)
        if shared and not self._drew_shared:
            self._drew_shared = were_drawn_from(shared, self._seed, len(self._actions))
        phi = as_vector(phi, recipe.feature_keys, recipe.features)
        return obs, phi, bool(terminated), bool(truncated)

    def before_last_step(self, _: object = None) -> Episode:
        return *self._episode, self._actions[:-1]

    def actions(self, _: object = None) -> list[Any]:
        return self._actions

    def needs_seeding(self, _: object = None) -> bool:
        """Whether it holds a generator beside `np_random`, or this episode used a shared one."""
        return bool(self._own) or self._drew_shared

    def may_have_drawn(self, _: object = None) -> bool:
        """Whether a random generator may have had a part in this episode."""
        if self.needs_seeding() or own_sources(self.env):
            return True
        unused = generator(self._episode[0], "episode", self._episode[1])
        unused.integers(2**31)
        state = self.env.unwrapped.np_random.bit_generator.state
        return all(state != g.bit_generator.state for g in (unused, np_random(self._seed)[0]))

    def _flat(self, raw: Any) -> Array:
        try:
            return self._flatten(raw)
        except (LookupError, TypeError, ValueError) as error:
            raise SfrlError(
                f"the observation {raw!r:.200} is not in the environment's observation_space, "
                f"{self.env.observation_space} ({error}). Correct the one or the other."
            ) from None


class Copies:
    """Made when they first have work. What one does depends on no other, nor on the caller."""

    def __init__(self, recipe: Recipe, repeatable: bool) -> None:
        self._recipe, self._repeatable = recipe, repeatable
        self._copies: list[Copy] = []
        self._shared: SharedGenerators
        self._open = ExitStack()

    def run(self, work: Callable[[Copy, Any], T], orders: Orders) -> list[T]:
        if not orders:
            return []
        while len(self._copies) <= max(orders):
            self._add()
        copies, shared = self._copies, self._shared
        while True:
            seeded = len(shared.in_use)
            with shared.watched():
                results = [work(copies[index], order) for index, order in orders.items()]
            if len(shared.in_use) == seeded:
                return results
            # A generator was used for the first time, so unseeded: do the work again.
            if work is Copy.step:
                self.run(Copy.play, {index: copies[index].before_last_step() for index in orders})

    def close(self) -> None:
        self._copies = []
        with isolated():
            self._open.close()

    def _add(self) -> None:
        with isolated(self._copies[0].env if self._copies else None):
            env = self._recipe.make()
        self._open.callback(env.close)
        if not self._copies:
            self._shared = SharedGenerators(env)
            if not self._repeatable:  # no step can be undone
                self._shared.use_all()
        self._copies.append(Copy(env, self._recipe, self._shared))

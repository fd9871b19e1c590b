"""What an environment observes, does and returns, in a form that a run can record."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces as gym_spaces

from sfrl.core import spaces
from sfrl.core.actions import action_table
from sfrl.core.images import Layout, as_image, leaves
from sfrl.core.spaces import Space
from sfrl.core.state import Array


@dataclass(frozen=True)
class Spec:
    """Inside sfrl, observations are flat and actions are numbered. The spaces translate both."""

    obs_low: Array  # [obs], -inf where unbounded
    obs_high: Array  # [obs]
    actions: int
    feature_names: tuple[str, ...]

    own_observations: Space | None = None
    """The environment's own space, if that is not the flat Box."""
    own_actions: Space | None = None
    """The environment's own space, if that is not the actions' numbers."""
    action_grid: int = 3
    """Values per dimension, if that space is a Box."""

    @classmethod
    def of_spaces(
        cls, observations: Space, actions: Space, grid: int, feature_names: tuple[str, ...]
    ) -> Self:
        low, high = spaces.flat_bounds(observations)
        count = len(action_table(actions, grid))
        return cls(low, high, count, feature_names, observations, actions, grid)

    @property
    def obs_size(self) -> int:
        return len(self.obs_low)

    @cached_property
    def layout(self) -> Layout:
        own = self.own_observations
        return Layout(self.obs_size) if own is None else Layout.of(own)

    def without_images(self) -> Self:
        """With only the vector part of an observation, which may be empty."""
        others = [leaf for leaf in leaves(self.observation_space) if not as_image(leaf)]
        low, high = map(self.layout.vector, (self.obs_low, self.obs_high))
        space = gym_spaces.Tuple(others) if others else None
        return replace(self, obs_low=low, obs_high=high, own_observations=space)

    @cached_property
    def flat_space(self) -> gym_spaces.Box:
        return gym_spaces.Box(self.obs_low.astype(np.float32), self.obs_high.astype(np.float32))

    @property
    def observation_space(self) -> Space:
        return self.flat_space if self.own_observations is None else self.own_observations

    @cached_property
    def action_space(self) -> Space:
        return gym_spaces.Discrete(self.actions) if self.own_actions is None else self.own_actions

    @cached_property
    def action_table(self) -> list[Any]:
        """What the environment's `step` takes for each action number."""
        return action_table(self.action_space, self.action_grid)

    def to_json(self) -> dict[str, Any]:
        return {
            "observations": spaces.to_json(self.observation_space),
            "actions": spaces.to_json(self.action_space),
            "action_grid": self.action_grid,
            "feature_names": list(self.feature_names),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        observations, actions = (spaces.from_json(record[k]) for k in ("observations", "actions"))
        names = tuple(record["feature_names"])
        return cls.of_spaces(observations, actions, record["action_grid"], names)

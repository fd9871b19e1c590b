"""What an environment observes, does and returns, in a form that a run can record."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces as gym_spaces

from sfrl.core import space_records, spaces
from sfrl.core.actions import ActionTable
from sfrl.core.images import Layout, as_image, leaves
from sfrl.core.spaces import Space
from sfrl.core.state import Array


@dataclass(frozen=True)
class Spec:
    """Inside sfrl, observations are flat and actions are numbered. The spaces translate both."""

    obs_low: Array  # [obs], -inf where unbounded
    obs_high: Array  # [obs]
    actions: int
    """The length of ψ's action axis: every action, or every choice of each joint in turn."""
    feature_names: tuple[str, ...]

    own_observations: Space | None = None
    """The environment's own space, if that is not the flat Box."""
    own_actions: ActionTable | None = None
    """The environment's own actions, if they are not the actions' numbers."""

    @classmethod
    def of_spaces(
        cls, observations: Space, actions: ActionTable, feature_names: tuple[str, ...]
    ) -> Self:
        low, high = spaces.flat_bounds(observations)
        return cls(low, high, actions.outputs, feature_names, observations, actions)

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

    @property
    def action_space(self) -> Space:
        return self.action_table.space

    @property
    def joints(self) -> tuple[int, ...]:
        """Each joint's number of choices. It is empty where actions are numbered whole."""
        return self.own_actions.joints if self.own_actions else ()

    @property
    def action_shape(self) -> tuple[int, ...]:
        return (len(self.joints),) if self.joints else ()

    @cached_property
    def choices(self) -> Array:
        """[*action_shape] how many values each number in an action takes."""
        return np.array(self.joints or self.actions)

    @cached_property
    def action_table(self) -> ActionTable:
        """What the environment's `step` takes for each action number."""
        return self.own_actions or ActionTable(gym_spaces.Discrete(self.actions))

    def to_json(self) -> dict[str, Any]:
        return {
            "observations": space_records.to_json(self.observation_space),
            "actions": space_records.to_json(self.action_space),
            "action_grid": self.action_table.grid,
            "per_joint": self.action_table.per_joint,
            "feature_names": list(self.feature_names),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        observations, actions = (
            space_records.from_json(record[k]) for k in ("observations", "actions")
        )
        table = ActionTable(actions, record["action_grid"], record.get("per_joint", False))
        return cls.of_spaces(observations, table, tuple(record["feature_names"]))

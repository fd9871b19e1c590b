"""A chain of states with an exit at each end: the classic test of prediction methods."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sfrl.core.exact import successor_representation
from sfrl.core.spec import Spec
from sfrl.core.state import Array, State
from sfrl.envs.base import BatchEnv, EnvSettings, Step


class RandomWalkSettings(EnvSettings):
    """The observation is the state's number. φ says which exit was taken, if any."""

    kind: Literal["random_walk"] = "random_walk"
    states: Annotated[int, Field(ge=1, le=1000)] = 19

    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        return RandomWalk(len(seeds), self.states, time_limit)

    def exact_prediction(self, gamma: float) -> tuple[Array, Array]:
        return self.observations(), self.successor_features(gamma)

    def observations(self) -> Array:
        """Every state's observation [state, 1]."""
        return np.arange(self.states, dtype=float)[:, None]

    def successor_features(self, gamma: float) -> Array:
        """The exact ψ [state, feature] of the policy that steps left or right at random."""
        transitions = (np.eye(self.states, k=-1) + np.eye(self.states, k=1)) / 2
        exits = np.eye(self.states)[:, [0, -1]] / 2
        return successor_representation(transitions, gamma) @ exits


class RandomWalk(BatchEnv):
    """Action 0 steps left and 1 right: all the chance is in the policy."""

    def __init__(self, copies: int, states: int, time_limit: int | None) -> None:
        # Bounds half a step beyond the ends put each state in the middle of its own cell.
        self.spec = Spec(np.array([-0.5]), np.array([states - 0.5]), 2, ("left", "right"))
        self._states = states
        self._time_limit = np.inf if time_limit is None else time_limit
        self._walkers = np.empty((copies, 2))  # [env, (place, age of the episode)]
        self._start = (states // 2, 0)
        self.reset()

    def reset(self) -> Array:
        self._walkers[:] = self._start
        return self._walkers[:, :1].copy()

    def step(self, actions: Array) -> Step:
        place, age = self._walkers.T
        place += 2 * actions - 1
        age += 1
        exits = place[:, None] == (-1, self._states)
        terminated = exits[:, 0] | exits[:, 1]
        truncated = ~terminated & (age >= self._time_limit)
        final_obs = place[:, None].clip(0, self._states - 1)
        self._walkers[terminated | truncated] = self._start
        obs = self._walkers[:, :1].copy()
        return Step(obs, exits.astype(float), terminated, truncated, final_obs)

    def state(self) -> State:
        return {"walkers": self._walkers.copy()}

    def restore(self, state: State) -> None:
        self._walkers[:] = state["walkers"]

    def render(self, index: int, w: Array) -> Array:
        cells = np.full((1, self._states + 2, 3), 235, np.uint8)
        cells[0, [0, -1]] = 60
        cells[0, int(self._walkers[index, 0]) + 1] = (30, 90, 210)
        return cells.repeat(16, axis=0).repeat(16, axis=1)

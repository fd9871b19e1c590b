"""The four-room dynamics, compiled once for this environment and for the training loop."""

from collections.abc import Sequence

import numpy as np

from sfrl.core.kernel import kernel
from sfrl.core.state import Array, State
from sfrl.core.streams import Uniforms
from sfrl.envs.base import BatchEnv, Step
from sfrl.envs.four_room import (
    COORDINATES,
    GOAL,
    GOAL_RADIUS,
    MOVES,
    OBJECT_CLASSES,
    OBJECT_RADIUS,
    OBJECTS,
    SPEC,
    START_OBS,
    STRIDE,
    STRIDE_SD,
    WALLS,
    picture,
)


@kernel
def move(obs: Array, action: int, noise: float, solid_walls: bool, features: Array) -> bool:
    """Step obs [obs] in place, write φ to features [feature], and say if the goal is reached.

    `noise` is a draw from N(0, 1).
    """
    stride = STRIDE + STRIDE_SD * noise
    x, y = obs[0] + stride * MOVES[action, 0], obs[1] + stride * MOVES[action, 1]
    from_x, from_y = (obs[0], obs[1]) if solid_walls else (x, y)
    free = 0 <= x <= 1 and 0 <= y <= 1
    for wall in range(len(WALLS)):
        # A move is parallel to an axis, so it equals its bounding box.
        overlaps_x = max(x, from_x) >= WALLS[wall, 0] and min(x, from_x) <= WALLS[wall, 1]
        overlaps_y = max(y, from_y) >= WALLS[wall, 2] and min(y, from_y) <= WALLS[wall, 3]
        if overlaps_x and overlaps_y:
            free = False
    if free:
        obs[0], obs[1] = x, y

    features.fill(0.0)
    for item in range(len(OBJECTS)):
        near = (obs[0] - OBJECTS[item, 0]) ** 2 + (obs[1] - OBJECTS[item, 1]) ** 2
        if near <= OBJECT_RADIUS**2 and obs[COORDINATES + item] == 0:
            obs[COORDINATES + item] = 1.0
            features[OBJECT_CLASSES[item]] = 1.0
    at_goal: bool = (obs[0] - GOAL[0]) ** 2 + (obs[1] - GOAL[1]) ** 2 <= GOAL_RADIUS**2
    features[-1] = at_goal
    return at_goal


class FourRoom(BatchEnv):
    """Copies of the four-room world."""

    spec = SPEC

    def __init__(self, seeds: Sequence[int], solid_walls: bool, time_limit: int | None) -> None:
        self._solid_walls = solid_walls
        self._time_limit = np.inf if time_limit is None else time_limit
        self._uniforms = Uniforms(seeds, "four_room", 2)
        self._obs = np.tile(START_OBS, (len(seeds), 1))
        self._age = np.zeros(len(seeds), np.int64)
        self._steps = 0

    def reset(self) -> Array:
        self._obs[:], self._age[:] = START_OBS, 0
        return self._obs.copy()

    def step(self, actions: Array) -> Step:
        radius, angle = self._uniforms[self._steps].T
        noises = np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * np.pi * angle)  # Box-Muller
        features = np.empty((len(self._obs), len(SPEC.feature_names)))
        # Compiled code checks no bounds, so NumPy looks the actions up first.
        copies = zip(self._obs, np.arange(SPEC.actions)[actions], noises, features, strict=True)
        terminated = np.array([move(o, a, n, self._solid_walls, f) for o, a, n, f in copies])
        self._steps += 1
        self._age += 1
        truncated = ~terminated & (self._age >= self._time_limit)
        final_obs = self._obs.copy()
        ended = terminated | truncated
        self._obs[ended], self._age[ended] = START_OBS, 0
        return Step(self._obs.copy(), features, terminated, truncated, final_obs)

    def state(self) -> State:
        return {"obs": self._obs.copy(), "age": self._age.copy(), "steps": np.array(self._steps)}

    def restore(self, state: State) -> None:
        self._obs[:], self._age[:], self._steps = state["obs"], state["age"], int(state["steps"])

    def render(self, index: int, w: Array) -> Array:
        return picture(self._obs[index], w)

    def positions(self, obs: Array) -> Array:
        return obs[..., :COORDINATES]

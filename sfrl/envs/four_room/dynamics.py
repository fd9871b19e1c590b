"""The four-room dynamics."""

from collections.abc import Sequence

import numpy as np

from sfrl.core.state import Array, State
from sfrl.core.streams import Uniforms
from sfrl.envs.base import BatchEnv, Step
from sfrl.envs.four_room.floor_plan import (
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

# Python reads tuples many times faster than arrays, and Numba reads both.
_WALLS, _OBJECTS = (tuple(map(tuple, array.tolist())) for array in (WALLS, OBJECTS))


def move(obs: Array, action: int, noise: float, solid_walls: bool, features: Array) -> bool:
    """Step obs [obs] in place, write φ to features [feature], and say if the goal is reached.

    `noise` is a draw from N(0, 1). The linear agents compile this function into their loop.
    """
    stride = STRIDE + STRIDE_SD * noise
    old_x, old_y = float(obs[0]), float(obs[1])
    x, y = old_x + stride * float(MOVES[action, 0]), old_y + stride * float(MOVES[action, 1])
    from_x, from_y = (old_x, old_y) if solid_walls else (x, y)
    free = 0 <= x <= 1 and 0 <= y <= 1
    # A move is parallel to an axis, so it equals its bounding box.
    low_x, high_x, low_y, high_y = min(x, from_x), max(x, from_x), min(y, from_y), max(y, from_y)
    for left, right, bottom, top in _WALLS:
        if high_x >= left and low_x <= right and high_y >= bottom and low_y <= top:
            free = False
    x, y = (x, y) if free else (old_x, old_y)
    obs[0], obs[1] = x, y

    features.fill(0.0)
    for item, (item_x, item_y) in enumerate(_OBJECTS):
        near = (x - item_x) ** 2 + (y - item_y) ** 2 <= OBJECT_RADIUS**2
        if near and obs[COORDINATES + item] == 0:
            obs[COORDINATES + item] = 1.0
            features[OBJECT_CLASSES[item]] = 1.0
    at_goal = (x - GOAL[0]) ** 2 + (y - GOAL[1]) ** 2 <= GOAL_RADIUS**2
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
        copies = zip(self._obs, actions.tolist(), noises.tolist(), features, strict=True)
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

"""Which actions are played in place of the greedy ones."""

from collections.abc import Sequence

import numpy as np

from sfrl.core.actions import JOINT_VALUES
from sfrl.core.state import Array, State
from sfrl.core.streams import Uniforms

SCOUTS_REACH = 3
"""How many times longer than other copies a scout may hold an action."""


def epsilon_greedy(greedy: Array, uniform: Array, epsilon: float, actions: int | Array) -> Array:
    """Replace `greedy` actions by random ones where `uniform` ~ U[0, 1) is below ε."""
    if epsilon == 0:
        return greedy
    # Given uniform < ε, uniform / ε is uniform again: one number decides both.
    return np.where(uniform < epsilon, (uniform / epsilon * actions).astype(np.int64), greedy)


def nearby_choices(
    greedy: Array, uniform: Array, epsilon: float, choices: Array
) -> tuple[Array, Array]:
    """The choices nearest to `greedy` plus normal noise, and the chance that each had."""
    from scipy.special import ndtr, ndtri

    # On a coarser grid, rounding would undo nearly all of the noise.
    deviation, last = epsilon * np.maximum(choices, JOINT_VALUES) / 2, choices - 1
    action = np.rint(greedy + deviation * ndtri(uniform)).clip(0, last)
    below = np.where(action == 0, 0, ndtr((action - 0.5 - greedy) / deviation))
    up_to = np.where(action == last, 1, ndtr((action + 0.5 - greedy) / deviation))
    return action.astype(np.int64), up_to - below


class Explorer:
    """ε-greedy, where a random action is held for up to `hold` steps (Dabney et al.'s εz-greedy).

    Held actions cross distances that a random walk would take the square of the time for. Where
    actions have joints, each joint explores by itself: `nearby` its greedy value, unless ε is 1.
    """

    def __init__(
        self,
        seeds: Sequence[int],
        purpose: str,
        envs: int,
        choices: Array,
        hold: int,
        nearby: bool = False,
    ) -> None:
        shape = envs, *np.shape(choices)
        self._noise, self._lengths = (Uniforms(seeds, purpose + x, *shape) for x in ("", " hold"))
        self._actions, self._hold, self._nearby = choices, hold, nearby
        self._held, self._steps_left = np.zeros((2, len(seeds), *shape), np.int64)

    def choose(
        self, time: int, greedy: Array, follows: Array, epsilon: float, scouts: float
    ) -> tuple[Array, Array]:
        """Actions [run, env, *action_shape], and the chance [run, env] that each had.

        A hold lasts while steps `follow`. The share `scouts` of the copies plays only random
        actions, and holds them for longer.
        """
        if greedy.ndim == 2:
            return self._each(time, greedy, follows, epsilon, scouts)
        action, probability = self._each(time, greedy, follows[..., None], epsilon, scouts)
        return action, probability.prod(2)

    def _each(
        self, time: int, greedy: Array, follows: Array, epsilon: float, scouts: float
    ) -> tuple[Array, Array]:
        noise = self._noise[time]
        if self._nearby and 0 < epsilon < 1:
            return nearby_choices(greedy, noise, epsilon, self._actions)
        action = epsilon_greedy(greedy, noise, epsilon, self._actions)
        probability = np.where(action == greedy, 1 - epsilon, 0) + epsilon / self._actions
        if self._hold == 1:
            return action, probability
        uniform, first = self._lengths[time], round(scouts * noise.shape[1])
        length = (noise < epsilon) / (1 - uniform * self._hold / (self._hold + 1))  # n as 1/n²
        if first:
            action[:, :first] = noise[:, :first] * self._actions
            probability[:, :first] = 1 / self._actions
            length[:, :first] = (SCOUTS_REACH * self._hold + 1) ** uniform[:, :first]  # n as 1/n
        holding = follows & (self._steps_left > 0)
        self._steps_left = np.where(holding, self._steps_left, length.astype(np.int64)) - 1
        self._held = np.where(holding, self._held, action)
        return self._held, np.where(holding, 1, probability)

    def state(self) -> State:
        return {"held": self._held, "steps_left": self._steps_left} if self._hold > 1 else {}

    def restore(self, state: State) -> None:
        if self._hold > 1:
            self._held, self._steps_left = state["held"], state["steps_left"]

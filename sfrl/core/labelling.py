"""A new task's rewards, from a user's function or a user's environment."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from sfrl.core import spaces
from sfrl.core.errors import SfrlError
from sfrl.core.samples import Samples
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.streams import generator

RewardFunction = Callable[[Any, Any, Any], Any]
"""From (obs, action, next_obs) to the reward, or to (reward, terminated)."""
LONGEST_EPISODE = 100
"""Many short episodes cover more than a few long ones."""


def labelled(function: RewardFunction, samples: Samples, spec: Spec) -> Samples:
    """`samples` with the function's reward as their only feature."""
    rewards, endings = [], []
    for obs, action, next_obs, _, ended in zip(*samples, strict=True):
        before, after = (_as_given(spec, x) for x in (obs, next_obs))
        result = function(before, spec.action_table[action], after)
        reward, ends = result if isinstance(result, tuple) and len(result) == 2 else (result, False)
        rewards.append(_one_number(reward))
        endings.append(bool(ends) or ended)
    return samples._replace(features=np.array(rewards)[:, None], terminated=np.array(endings))


def played(env: gymnasium.Env[Any, Any], count: int, spec: Spec) -> Samples:
    """`count` steps of random play, with the reward as their only feature."""
    for name, ours in (("observation", spec.observation_space), ("action", spec.action_space)):
        theirs = getattr(env, f"{name}_space")
        if (type(theirs), theirs.shape) != (type(ours), ours.shape):
            raise SfrlError(f"this environment's {name} space is {theirs}, and the run's is {ours}")
    flatten, random = spaces.flattener(spec.observation_space), generator(0, "random play")
    steps, age = [], 0
    for action in spec.action_table.random_numbers(random, count):
        if age % LONGEST_EPISODE == 0:
            obs = np.array(flatten(env.reset(seed=int(random.integers(2**31)))[0]))
        raw, reward, terminated, truncated, _ = env.step(spec.action_table[action])
        next_obs = np.array(flatten(raw))
        steps.append((obs, action, next_obs, [_one_number(reward)], bool(terminated)))
        obs, age = next_obs, 0 if terminated or truncated else age + 1
    return Samples(*map(np.array, zip(*steps, strict=True)))


def as_rates(reward: Array, terminated: Array, experience: Samples, gamma: float) -> Array:
    """Rewards [sample], with those that end an episode for this task alone as in training.

    There such a reward was spread over an endless stay. An ending that pays what the training
    tasks' common endings paid is taken to be one of those.
    """
    paid = experience.features[experience.terminated]
    reward32 = reward.astype(np.float32)
    is_common = (paid.min(initial=np.inf) <= reward32) & (reward32 <= paid.max(initial=-np.inf))
    return np.where(terminated & ~is_common, (1 - gamma) * reward, reward)


def _as_given(spec: Spec, obs: Array) -> Any:
    return gymnasium.spaces.unflatten(spec.observation_space, obs.copy())


def _one_number(reward: Any) -> float:
    try:
        (number,) = np.asarray(reward, float).flat
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise SfrlError(f"a task's reward must be one finite number, and is {reward!r:.200}")
    return float(number)

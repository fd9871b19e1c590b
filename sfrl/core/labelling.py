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
EPISODE_STEPS, FEWEST_EPISODES = 100, 10
"""Many short episodes cover more than a few long ones. A far goal needs long ones too."""
FEWEST_EVENTS, MOST_DOUBLINGS = 10, 5


def gathered(
    gather: Callable[[int], Samples], count: int, is_enough: Callable[[Samples], bool]
) -> Samples:
    """`count` samples, or twice as many again and again: a sparse reward may not show at first."""
    for wanted in (count << doublings for doublings in range(MOST_DOUBLINGS + 1)):
        samples = gather(wanted)
        if len(samples.obs) < wanted or is_enough(samples):
            break
    return samples


def shows_goal(samples: Samples) -> bool:
    """Whether enough samples, whose only feature is a reward, are what the task is after.

    Penalties do not count, or a pit that is soon met would stand in for a goal that is not.
    """
    above = samples.features[:, 0] - np.median(samples.features)
    is_goal = above > 0 if above.max() > 0 else samples.terminated & (above == 0)
    return bool(is_goal.sum() >= FEWEST_EVENTS)


def labelled(function: RewardFunction, samples: Samples, spec: Spec) -> Samples:
    """`samples` with the function's reward as their only feature."""
    rewards, endings = [], []
    for obs, action, next_obs, _, ended in zip(*samples, strict=True):
        before, after = (_as_given(spec, x) for x in (obs, next_obs))
        result = function(before, spec.action_table[action], after)
        reward, ends = result if isinstance(result, tuple) and len(result) == 2 else (result, False)
        rewards.append(_one_number("reward", reward))
        endings.append(bool(_one_number("terminated", ends)) or ended)
    return samples._replace(features=np.array(rewards)[:, None], terminated=np.array(endings))


def played(env: gymnasium.Env[Any, Any], count: int, spec: Spec) -> Samples:
    """`count` steps of random play, with the reward as their only feature."""
    for name, ours in (("observation", spec.observation_space), ("action", spec.action_space)):
        theirs = getattr(env, f"{name}_space")
        if _form(theirs) != _form(ours):
            raise SfrlError(f"this environment's {name} space is {theirs}, and the run's is {ours}")
    flatten, random = spaces.flattener(spec.observation_space), generator(0, "random play")
    steps, age, longest = [], 0, max(EPISODE_STEPS, count // FEWEST_EPISODES)
    for action in spec.action_table.random_numbers(random, count):
        if age % longest == 0:
            obs = np.array(flatten(env.reset(seed=int(random.integers(2**31)))[0]))
        raw, reward, terminated, truncated, _ = env.step(spec.action_table[action])
        next_obs = np.array(flatten(raw))
        steps.append((obs, action, next_obs, [_one_number("reward", reward)], bool(terminated)))
        obs, age = next_obs, 0 if terminated or truncated else age + 1
    return Samples(*map(np.array, zip(*steps, strict=True)))


def as_rates(samples: Samples, experience: Samples, gamma: float) -> Array:
    """The samples' only feature as rewards [sample], in the form that training gave them.

    There, a reward that ends an episode for one task alone was spread over an endless stay.
    """
    reward, is_own = samples.features[:, 0], samples.terminated.copy()
    if is_own.any() and experience.terminated.any():
        is_own[samples.terminated] = ~_is_common(samples.select(samples.terminated), experience)
    return np.where(is_own, (1 - gamma) * reward, reward)


def _is_common(endings: Samples, experience: Samples) -> Array:
    """[ending] whether it would end the training tasks too.

    It would if the nearest of their transitions did. It is also taken to if it pays what their
    endings paid, unless they went on from that very transition.
    """
    from scipy.spatial import KDTree

    ours, theirs = (
        np.column_stack(x[:3]).astype(np.float32).astype(float) for x in (endings, experience)
    )
    scale, ended = np.where(np.ptp(theirs, axis=0) > 0, theirs.std(0), 1), experience.terminated
    to_end, to_other = (KDTree(theirs[x] / scale).query(ours / scale)[0] for x in (ended, ~ended))
    paid, reward = experience.features[ended], endings.features[:, 0].astype(np.float32)
    pays_alike = (paid.min() <= reward) & (reward <= paid.max())
    is_common: Array = (to_end <= to_other) | (pays_alike & (to_other > 0))
    return is_common


def _form(space: spaces.Space) -> Any:
    """All of a space that gives its values their meaning. A Box's bounds do not."""
    if isinstance(space, gymnasium.spaces.Dict):
        return [(key, _form(member)) for key, member in space.items()]
    if isinstance(space, gymnasium.spaces.Tuple):
        return list(map(_form, space))
    return space.shape if isinstance(space, gymnasium.spaces.Box) else space


def _as_given(spec: Spec, obs: Array) -> Any:
    return gymnasium.spaces.unflatten(spec.observation_space, obs.copy())


def _one_number(name: str, value: Any) -> float:
    try:
        (number,) = np.asarray(value, float).flat
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise SfrlError(f"a task's {name} must be one finite number, and is {value!r:.200}")
    return float(number)

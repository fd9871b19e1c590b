"""What an environment's wrappers do to it."""

from collections.abc import Iterator

import gymnasium
from gymnasium.wrappers import TimeLimit

from sfrl.envs.gym.factory import Env


def layers(env: Env) -> Iterator[Env]:
    """Each wrapper from the outside in, and last the environment itself."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


def own_time_limit(env: Env) -> int | None:
    limits = (layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit))
    return min(limits, default=None)


def with_time_limit(env: Env, limit: int | None) -> Env:
    """`limit` replaces the environment's own, be that shorter or longer."""
    if limit is None:
        return env
    timers = [layer for layer in layers(env) if isinstance(layer, TimeLimit)]
    for timer in timers:
        timer._max_episode_steps = limit
    return env if timers else TimeLimit(env, limit)

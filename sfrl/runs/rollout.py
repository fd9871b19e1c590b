"""Evaluation episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sfrl.core.exploration import epsilon_greedy
from sfrl.core.state import Array
from sfrl.core.streams import Uniforms, spawn_seeds
from sfrl.envs.base import BatchEnv, EnvSettings

Controller = Callable[[BatchEnv, Array, Array], Array]
"""From the environment, observations [env, obs] and who is still playing [env], to actions [env]."""


class Rollout(NamedTuple):
    total: Array  # [group, feature] Σ φ, the mean over episodes
    discounted: Array  # [group, feature] Σ γ^t φ
    paths: list[Array]  # per group, the observations [time, obs] of its first episode


class Samples(NamedTuple):
    obs: Array
    action: Array
    next_obs: Array
    features: Array


@dataclass(frozen=True)
class Arena:
    """Plays groups of episodes side by side.

    Every group meets the same starts and the same exploration noise, so a result depends neither on
    what else is evaluated nor on training's random streams.
    """

    env: EnvSettings
    gamma: float
    episodes: int = 10
    steps: int = 500
    epsilon: float = 0.03
    seed: int = 0

    def play(self, groups: int, controller: Controller, epsilon: float | None = None) -> Rollout:
        """Copies are in the order [group, episode]."""
        seeds = spawn_seeds([self.seed], "evaluation", self.episodes)
        env, noise = self.env.build(seeds * groups, self.steps), Uniforms(seeds, "explore", 1)
        epsilon = self.epsilon if epsilon is None else epsilon
        obs, playing = env.reset(), np.ones(groups * self.episodes, bool)
        total, discounted = np.zeros((2, len(playing), len(env.spec.feature_names)))
        paths, lengths = [obs[:: self.episodes].copy()], np.ones(groups, int)
        for t in range(self.steps):
            greedy = controller(env, obs, playing).reshape(groups, -1)
            step = env.step(epsilon_greedy(greedy, noise[t].T, epsilon, env.spec.actions).ravel())
            features = step.features * playing[:, None]
            total += features
            discounted += self.gamma**t * features
            paths.append(step.final_obs[:: self.episodes].copy())
            lengths += playing[:: self.episodes]
            obs, playing = step.obs, playing & ~(step.terminated | step.truncated)
            if not playing.any():
                break
        total, discounted = (
            x.reshape(groups, self.episodes, -1).mean(1) for x in (total, discounted)
        )
        stacked = np.stack(paths, axis=1)
        return Rollout(total, discounted, [p[:n] for p, n in zip(stacked, lengths, strict=True)])

    def random_play(self, count: int, copies: int = 20) -> Samples:
        """`count` transitions, as a user would gather to fit a new task."""
        seeds = spawn_seeds([self.seed], "random play", copies)
        env, noise = self.env.build(seeds), Uniforms(seeds, "explore", 1)
        obs, steps = env.reset(), []
        for t in range(-(-count // copies)):
            action = (noise[t][:, 0] * env.spec.actions).astype(np.int64)
            step = env.step(action)
            steps.append((obs, action, step.final_obs, step.features))
            obs = step.obs
        return Samples(*(np.concatenate(column)[:count] for column in zip(*steps, strict=True)))

"""Evaluation episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sfrl.core import gpi
from sfrl.core.exploration import epsilon_greedy
from sfrl.core.state import Array
from sfrl.core.streams import Uniforms, spawn_seeds
from sfrl.envs.base import BatchEnv, EnvSettings
from sfrl.policy import Policy

Controller = Callable[[BatchEnv, Array, Array], Array]
"""From the environment, observations [env, obs] and who still plays [env], to actions [env]."""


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
    episodes: int
    steps: int
    epsilon: float
    seed: int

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

    def random_play(self, count: int, copies: int = 10) -> Samples:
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


class PolicyController:
    """Plays one task of `weights` [group, feature] per group: by GPI, or by one of `heads` each."""

    def __init__(
        self, policy: Policy, weights: Array, episodes: int, heads: Array | None = None
    ) -> None:
        self._policy, self._episodes = policy, episodes
        self._groups = np.arange(len(weights)).repeat(episodes)
        self._weights = weights[self._groups].astype(np.float32)
        self._heads = None if heads is None else heads[self._groups]
        self.followed = np.zeros((len(weights), len(policy.weights)))
        """[group, head] steps on which each head gave the action."""
        self.predicted = np.empty(0)
        """[group] the discounted return that the policy expects from the start."""

    def __call__(self, env: BatchEnv, obs: Array, playing: Array) -> Array:
        q = self._policy.q(obs, self._weights)
        if self._heads is not None:
            q = np.take_along_axis(q, self._heads[:, None, None], 1)
        actions, heads = gpi.improve(q)
        np.add.at(
            self.followed, (self._groups, heads if self._heads is None else self._heads), playing
        )
        if not len(self.predicted):
            self.predicted = q.max((1, 2)).reshape(-1, self._episodes).mean(1, dtype=float)
        return actions

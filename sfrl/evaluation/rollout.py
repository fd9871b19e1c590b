"""Evaluation episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sfrl.core.exploration import epsilon_greedy
from sfrl.core.samples import Samples
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.streams import Uniforms, spawn_seeds
from sfrl.envs.base import BatchEnv, EnvSettings, Episodes

Controller = Callable[[BatchEnv, Array, Array], Array]
"""From the environment, and the observations [n, obs] and groups [n] that play, to actions [n]."""

NEGLIGIBLE_DISCOUNT = 1e-3


class Rollout(NamedTuple):
    total: Array  # [group, feature] Σ φ, the mean over episodes
    discounted: Array  # [group, feature] Σ γ^t φ
    starts: Array  # [group, episode, obs]
    paths: list[Array]  # per group, the observations [time, obs] of its first episode


class Sheet:
    """The record [group, episode, ...] of episodes, of which each has a seed."""

    def __init__(self, seeds: Array, spec: Spec) -> None:
        self.seeds = seeds
        self.total, self.discounted = np.zeros((2, *seeds.shape, len(spec.feature_names)))
        self.starts = np.zeros((*seeds.shape, spec.obs_size), spec.layout.dtype)
        self.lengths = np.zeros(seeds.shape, int)
        self.certain = np.zeros(seeds.shape, bool)
        """No chance had a part in it, so any other seed would give the same episode."""
        self.paths: list[Array] = []


@dataclass(frozen=True)
class Arena:
    """Plays groups of episodes side by side.

    A result depends neither on what else is evaluated nor on training's random streams.
    """

    env: EnvSettings
    gamma: float
    episodes: int
    steps: int
    epsilon: float
    seed: int
    drawn: bool = False
    """Whether a controller may `render` the environment."""

    def play(self, groups: int, controller: Controller, epsilon: float | None = None) -> Rollout:
        """Every group meets the same starts and the same exploration noise."""
        seeds = spawn_seeds([self.seed], "evaluation", self.episodes)
        sheet = self._sheet(np.tile(seeds, (groups, 1)))
        epsilon = self.epsilon if epsilon is None else epsilon
        if epsilon == 0 and self.stage.may_be_certain():
            self._fill(sheet, slice(1), controller, epsilon, self.steps, paths=True)
            self._fill(sheet, slice(1, None), controller, epsilon, self.steps)
        else:
            self._fill(sheet, slice(None), controller, epsilon, self.steps, paths=True)
        return Rollout(sheet.total.mean(1), sheet.discounted.mean(1), sheet.starts, sheet.paths)

    def sample(self, groups: int, controller: Controller, budget: int) -> tuple[Array, int]:
        """Σ γ^t φ [group, feature], and the episodes per group that fit in `budget` steps.

        Each group has its own luck, which cancels in a mean over the groups.
        """
        seeds = spawn_seeds([self.seed], "sample", self.episodes * groups)
        sheet = self._sheet(np.reshape(seeds, (self.episodes, groups)).T)
        with np.errstate(divide="ignore"):
            horizon = np.log(1 / NEGLIGIBLE_DISCOUNT) / np.log(np.divide(1, self.gamma))
        steps = int(min(self.steps, horizon + 1))
        self._fill(sheet, slice(1), controller, self.epsilon, steps)
        episodes = int(np.clip(budget // sheet.lengths.sum(), 1, self.episodes))
        self._fill(sheet, slice(1, episodes), controller, self.epsilon, steps)
        return sheet.discounted[:, :episodes].mean(1), episodes

    def random_play(self, count: int, copies: int = 10) -> Samples:
        """`count` transitions, as a user would gather to fit a new task."""
        seeds = spawn_seeds([self.seed], "random play", copies)
        spec = self.env.spec()
        noise, steps = Uniforms(seeds, "explore", *spec.action_shape), []
        with self.env.build(seeds) as env:
            obs = env.reset()
            for t in range(-(-count // copies)):
                action = (noise[t] * spec.choices).astype(np.int64)
                step = env.step(action)
                steps.append((obs, action, step.final_obs, step.features, step.terminated))
                obs = step.obs
        return Samples(*(np.concatenate(column)[:count] for column in zip(*steps, strict=True)))

    def close(self) -> None:
        """Close the copies that are kept between plays. A later play makes new ones."""
        self.stage.close()

    @cached_property
    def stage(self) -> Episodes:
        return self.env.episodes(self.steps, self.drawn)

    def _sheet(self, seeds: Array) -> Sheet:
        return Sheet(seeds, self.env.spec())

    def _fill(
        self,
        sheet: Sheet,
        episodes: slice,
        controller: Controller,
        epsilon: float,
        steps: int,
        paths: bool = False,
    ) -> None:
        """Play these episodes of every group, or copy its first where that was certain."""
        certain, due = sheet.certain[:, 0], np.zeros(sheet.seeds.shape, bool)
        for column in (sheet.total, sheet.discounted, sheet.starts):
            column[certain, episodes] = column[certain, :1]
        due[~certain, episodes] = True
        cells, size = np.argwhere(due), self.stage.capacity
        for first in range(0, len(cells), size):
            self._play_cells(sheet, cells[first : first + size], controller, epsilon, steps, paths)

    def _play_cells(
        self,
        sheet: Sheet,
        cells: Array,
        controller: Controller,
        epsilon: float,
        steps: int,
        paths: bool,
    ) -> None:
        """One copy plays each of `cells` [copy, (group, episode)]."""
        stage, spec = self.stage, self.env.spec()
        at = groups, episodes = tuple(cells.T)
        seeds, seed_of = np.unique(sheet.seeds[at], return_inverse=True)
        noise = Uniforms(seeds.tolist(), "explore", *spec.action_shape)
        sheet.starts[at] = obs = stage.start(sheet.seeds[at].tolist())
        assert stage.env
        total, discounted = np.zeros((2, len(cells), sheet.total.shape[2]))
        playing, lengths = np.arange(len(cells)), np.full(len(cells), steps)
        traced = np.flatnonzero((episodes == 0) & paths)
        latest, trace = obs.copy(), [obs[traced]]
        for t in range(steps):
            action = controller(stage.env, obs, groups[playing])
            if epsilon:
                action = epsilon_greedy(action, noise[t][seed_of[playing]], epsilon, spec.choices)
            step = stage.step(playing, action)
            rows = slice(None) if len(playing) == len(cells) else playing  # a slice is faster
            total[rows] += step.features
            discounted[rows] += self.gamma**t * step.features
            latest[rows] = obs = step.final_obs
            trace.append(latest[traced])
            if (ended := step.terminated | step.truncated).any():
                lengths[playing[ended]] = t + 1
                playing, obs = playing[~ended], obs[~ended]
                if not len(playing):
                    break
        sheet.total[at], sheet.discounted[at], sheet.lengths[at] = total, discounted, lengths
        sheet.certain[at] = epsilon == 0 and stage.may_be_certain() and stage.were_certain()
        lines = zip(np.stack(trace, axis=1), lengths[traced], strict=True)
        sheet.paths += [line[: length + 1] for line, length in lines]

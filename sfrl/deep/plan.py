"""What a deep run will do, worked out before anything is allocated."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.images import Layout
from sfrl.core.settings import MAX_REPLAY
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.features.settings import FeatureSettings, GivenFeatures
from sfrl.deep.replay.storage import Column, transition_columns
from sfrl.deep.settings import (
    DEFAULT_GAMMA,
    DEFAULT_RETURNS,
    DeepSettings,
    SfdqnSettings,
)
from sfrl.envs.base import EnvSettings

SAMPLE_IMAGES, SAMPLE_VALUES = 512, 2**22

SHORTEST_CUT = 200


@dataclass(frozen=True, kw_only=True)
class Plan:
    env: EnvSettings
    tasks: Array  # [task, feature]
    steps: int
    seeds: tuple[int, ...] = (0,)
    gamma: float = DEFAULT_GAMMA
    agent: DeepSettings = field(default_factory=SfdqnSettings)
    returns: ReturnSettings = DEFAULT_RETURNS
    features: FeatureSettings = field(default_factory=GivenFeatures)
    task_kwargs: list[dict[str, Any]] | None = None  # where tasks are the environment's arguments
    shares: Array | None = None  # [task] of the experience; equal by default
    schedule_steps: int | None = None  # `steps` by default
    stored_steps: int = 0  # transitions that come from a library or a dataset
    offline_updates: int = 0  # updates on those, before any new transition

    def __post_init__(self) -> None:
        agent, returns, from_rewards = self.agent, self.returns, self.features.from_rewards
        agent.check(len(self.tasks), from_rewards)
        if not self.stored_steps and self.total_steps <= self.warmup:
            raise SfrlError(
                f"steps={self.steps} leaves nothing to learn from: it must pass the warm-up of "
                f"{self.warmup} by at least one step of the agent.envs={agent.envs} copies"
            )
        if not self.stored_steps and not self.warmup and (agent.needs_warmup or from_rewards):
            raise SfrlError("agent.normalise, blends and learned φ or w need agent.warmup above 0")
        if returns.estimator.needs_greedy_target and agent.target_epsilon:
            raise SfrlError(f"returns={returns.name} needs agent.target_epsilon=0")
        unplayed = agent.order == "in_turn" or (self.shares is not None and not self.shares.all())
        if from_rewards and unplayed:
            raise SfrlError(
                "learning φ or w needs every task's rewards from the start: keep "
                "agent.order=together, and give each task a share in tasks.sampling"
            )
        if self.task_kwargs and self.total_steps and agent.envs < len(self.tasks):
            raise SfrlError(f"each task needs a copy of its own: set agent.envs={len(self.tasks)}")
        if self.stored_steps and agent.warmup:
            raise SfrlError("agent.warmup has no effect where a library or dataset fills replay")
        if self.replay_length < returns.n and agent.capacity:
            raise SfrlError(
                f"agent.capacity={agent.capacity} cannot hold one window of returns.n={returns.n} "
                f"steps for each of the agent.envs={agent.envs} copies"
            )
        if self.replay_length * agent.envs > MAX_REPLAY:
            raise SfrlError(f"replay holds at most {MAX_REPLAY:,} transitions: set agent.capacity")
        vector = agent.vector_spec(self.spec)
        if agent.bins and not vector.obs_size:
            raise SfrlError("agent.bins has no effect on images")
        if agent.bins and not np.abs([vector.obs_low, vector.obs_high]).max() < 1e30:
            raise SfrlError("agent.bins needs an observation space with finite bounds")

    @cached_property
    def spec(self) -> Spec:
        return self.env.spec()

    @cached_property
    def layout(self) -> Layout:
        return self.agent.layout(self.spec)

    @property
    def sample_size(self) -> int:
        """How many observations the scales of images are taken from."""
        return int(np.clip(SAMPLE_VALUES // self.spec.obs_size, 16, SAMPLE_IMAGES))

    @cached_property
    def total_steps(self) -> int:
        """`steps`, cut to whole steps of the copies."""
        return self.steps - self.steps % self.agent.envs

    @cached_property
    def schedule(self) -> int:
        return self.steps if self.schedule_steps is None else self.schedule_steps

    @cached_property
    def warmup(self) -> int:
        """Transitions of random play, in whole steps of the copies."""
        if self.stored_steps:
            return 0
        wanted = self.agent.warmup
        if wanted is None:
            wanted = max(1, min(self.features.warmup, self.schedule // 4))
        return wanted + -wanted % self.agent.envs

    @property
    def time_limit(self) -> int | None:
        """For training episodes, if they are to be shorter than the environment's own."""
        if not self.agent.horizons or self.gamma == 1:
            return None
        limit = max(SHORTEST_CUT, round(self.agent.horizons / (1 - self.gamma)))
        return limit if limit < self.env.training_steps() else None

    @cached_property
    def fit_steps(self) -> frozenset[int]:
        return frozenset(self.features.fit_steps(self.warmup, self.schedule))

    @cached_property
    def review_steps(self) -> list[int]:
        return self.agent.review_steps(self.warmup, self.schedule)

    @cached_property
    def scheduled_updates(self) -> int:
        online = max(0, self.schedule - self.warmup) // self.agent.envs * self.agent.updates
        return max(1, self.offline_updates + online)

    @property
    def width(self) -> int:
        """How many features the agent sees."""
        return self.features.length(self.tasks.shape[1])

    @property
    def blueprint(self) -> Blueprint:
        sizes = len(self.tasks), self.width
        return Blueprint(self.agent, self.returns, self.spec, self.seeds, *sizes, self.env.goals)

    @property
    def columns(self) -> dict[str, Column]:
        columns = transition_columns(
            self.layout.vector_size, self.width, self.features.from_rewards
        )
        return columns | {"action": columns["action"]._replace(shape=self.spec.action_shape)}

    @property
    def replay_length(self) -> int:
        everything = self.stored_steps + self.total_steps
        return min(everything, self.agent.capacity or everything) // self.agent.envs

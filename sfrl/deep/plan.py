"""What a deep run will do, worked out before anything is allocated."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.settings import MAX_REPLAY, MAX_TASKS
from sfrl.core.state import Array
from sfrl.deep.mlp import parameter_count
from sfrl.deep.network import Shape, bins
from sfrl.deep.replay import Transitions, column_widths
from sfrl.deep.settings import (
    DEFAULT_GAMMA,
    DEFAULT_RETURNS,
    DqnSettings,
    GivenFeatures,
    LearnedFeatures,
    SfdqnSettings,
)
from sfrl.envs.base import EnvSettings, Spec

WARMUP = 1000
WARMUP_FOR_FEATURES = 20_000
LOOKAHEAD_SAMPLES = 256  # more would outgrow the cache, and meet unwritten rows more often


@dataclass(frozen=True, kw_only=True)
class Plan:
    env: EnvSettings
    tasks: Array  # [task, feature]
    steps: int
    seeds: tuple[int, ...] = (0,)
    gamma: float = DEFAULT_GAMMA
    agent: SfdqnSettings | DqnSettings = field(default_factory=SfdqnSettings)
    returns: ReturnSettings = DEFAULT_RETURNS
    features: GivenFeatures | LearnedFeatures = field(default_factory=GivenFeatures)
    shares: Array | None = None  # [task] of the experience; equal by default
    schedule_steps: int | None = None  # `steps` by default
    stored_steps: int = 0  # transitions that come with a library
    offline_updates: int = 0  # updates on those, before any new transition

    def __post_init__(self) -> None:
        agent, returns = self.agent, self.returns
        if not self.stored_steps and self.total_steps <= self.warmup:
            raise SfrlError(
                f"steps={self.steps} leaves nothing to learn from: it must pass the warm-up of "
                f"{self.warmup} by at least one step of the agent.envs={agent.envs} copies"
            )
        if not self.stored_steps and not self.warmup and self.needs_statistics:
            raise SfrlError("agent.normalise, blends and learned φ or w need agent.warmup above 0")
        if returns.estimator.needs_greedy_target and agent.target_epsilon:
            raise SfrlError(f"returns={returns.name} needs agent.target_epsilon=0")
        if isinstance(agent, DqnSettings) and self.from_rewards:
            raise SfrlError("DQN is told its goal, so it takes only features=given")
        unplayed = agent.order == "in_turn" or (self.shares is not None and not self.shares.all())
        if self.from_rewards and unplayed:
            raise SfrlError(
                "learning φ or w needs every task's rewards from the start: keep "
                "agent.order=together, and give each task a share in tasks.sampling"
            )
        if self.stored_steps and agent.warmup:
            raise SfrlError("agent.warmup has no effect on a library, which comes with replay")
        if self.replay_length < returns.n and agent.capacity:
            raise SfrlError(
                f"agent.capacity={agent.capacity} cannot hold one window of returns.n={returns.n} "
                f"steps for each of the agent.envs={agent.envs} copies"
            )
        if self.replay_length * agent.envs > MAX_REPLAY:
            raise SfrlError(f"replay holds at most {MAX_REPLAY:,} transitions: set agent.capacity")
        if bins(agent) and not np.abs([self.spec.obs_low, self.spec.obs_high]).max() < 1e30:
            raise SfrlError("agent.bins needs an observation space with finite bounds")
        if self.blends and len(self.tasks) < 2:
            raise SfrlError("agent.blends needs at least two training tasks")
        if self.heads > MAX_TASKS:
            raise SfrlError(f"{self.heads:,} heads are over the limit of {MAX_TASKS:,}")

    @cached_property
    def spec(self) -> Spec:
        return self.env.spec()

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
            usual = WARMUP_FOR_FEATURES if self.features.kind == "learned" else WARMUP
            wanted = max(1, min(usual, self.schedule // 4))
        return wanted + -wanted % self.agent.envs

    @cached_property
    def fit_steps(self) -> frozenset[int]:
        """When replay is read whole: after the warm-up and, to refit φ̃ or w, as it doubles."""
        doublings = [self.warmup << k for k in range(40)] if self.needs_statistics else []
        if isinstance(self.features, LearnedFeatures):
            # ψ needs the second half of training to settle on the last φ̃.
            later = [step for step in doublings[1:] if step <= self.schedule // 2]
            return frozenset([self.warmup, *later][: self.features.rounds])
        return frozenset(doublings if self.learns_w else doublings[:1])

    @cached_property
    def scheduled_updates(self) -> int:
        online = max(0, self.schedule - self.warmup) // self.agent.envs * self.agent.updates
        return max(1, self.offline_updates + online)

    @cached_property
    def lookahead(self) -> int:
        """How many updates' targets can be worked out together."""
        agent = self.agent
        targets_move = agent.double or max(self.fit_steps, default=0) > self.warmup
        uneven_replay = agent.capacity or agent.updates > 1 or self.offline_updates
        shares_a_batch = isinstance(agent, DqnSettings) and agent.relabel
        if targets_move or uneven_replay or shares_a_batch:
            return 1
        samples = agent.batch * self.returns.n * len(self.seeds)
        return max(1, min(agent.target_every, LOOKAHEAD_SAMPLES // samples))

    @property
    def learns_w(self) -> bool:
        return isinstance(self.features, GivenFeatures) and self.features.learn_w

    @property
    def from_rewards(self) -> bool:
        """Whether the agent knows its tasks only by their scalar rewards."""
        return self.learns_w or isinstance(self.features, LearnedFeatures)

    @property
    def needs_statistics(self) -> bool:
        return self.agent.normalise or self.blends > 0 or self.from_rewards

    @property
    def blends(self) -> int:
        """Extra heads per training task."""
        if isinstance(self.agent, SfdqnSettings) and self.agent.blends:
            return 1 + min(self.agent.blend_neighbours, len(self.tasks) - 1)
        return 0

    @property
    def heads(self) -> int:
        return len(self.tasks) * (1 + self.blends)

    @property
    def width(self) -> int:
        """How many features the agent sees."""
        learned = self.features
        return learned.width if isinstance(learned, LearnedFeatures) else self.tasks.shape[1]

    @cached_property
    def goal_map(self) -> Array:
        """[feature, goal]: a DQN's goal for the task w is w @ goal_map."""
        return self.env.goals(np.eye(self.width))

    @property
    def shape(self) -> Shape:
        if isinstance(self.agent, DqnSettings):
            return Shape(self.spec.obs_size + self.goal_map.shape[1], 1, self.spec.actions, 1)
        return Shape(self.spec.obs_size, self.heads, self.spec.actions, self.width)

    @property
    def columns(self) -> Transitions[int]:
        return column_widths(self.spec.obs_size, self.width)

    @property
    def replay_length(self) -> int:
        everything = self.stored_steps + self.total_steps
        return min(everything, self.agent.capacity or everything) // self.agent.envs

    def memory(self) -> int:
        """An estimate in bytes of replay, weights and the update's largest tensors."""
        agent, shape = self.agent, self.shape
        nets, sizes = shape.nets(agent), shape.sizes(agent)
        replay = self.replay_length * agent.envs * sum(self.columns)
        weights = 6 * nets * parameter_count(sizes)  # online, last good, target and Adam's three
        rows = agent.batch * (self.lookahead * self.returns.n + 2) + agent.envs
        gpi = shape.heads**2 * shape.actions if getattr(agent, "target_gpi", False) else 0
        simulators = 256 * agent.envs
        activations = rows * (2 * nets * sum(sizes) + gpi)
        # A fit holds a copy of what it reads and, to learn φ̃, each row's distances to the centres.
        fitted = min(max(self.fit_steps, default=0), self.replay_length * agent.envs)
        fit = fitted * (
            sum(self.columns)
            + (self.features.kind == "learned") * (256 + 2 * self.width * len(self.tasks))
        )
        return 4 * len(self.seeds) * (replay + weights + activations + simulators + fit)

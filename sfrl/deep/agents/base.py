"""What every deep agent is, and how one is built."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from sfrl.core.classes import construct, load_class
from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.gpi import q_values
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.streams import generator
from sfrl.deep.networks.psi import PsiNetwork
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay
from sfrl.deep.scales import Rescaling
from sfrl.deep.settings import DeepSettings
from sfrl.deep.targets import td_target
from sfrl.deep.tensors import tensors_of
from sfrl.policy import ONLY_STORED_HEADS


@dataclass(frozen=True)
class Blueprint:
    """All that an agent is built from, to train or to load."""

    settings: DeepSettings
    returns: ReturnSettings
    spec: Spec
    seeds: tuple[int, ...]
    tasks: int  # how many it plays
    features: int  # the length of the φ that it sees
    goals: Callable[[Array], Array]  # the environment's goals [task, goal] for w [task, feature]

    def generators(self, purpose: str) -> list[np.random.Generator]:
        """Each run's own random numbers, to start a layer's weights from."""
        return [generator(seed, purpose) for seed in self.seeds]


class Agent(nn.Module, ABC):
    """Every tensor that it holds, takes or returns has the run axis first.

    `act` and `losses` may be captured in a CUDA graph, so they never read a value on the host.
    """

    has_psi: ClassVar[bool] = True
    weights: Tensor
    """[run, task, feature]: the training tasks, then any others that have a head."""
    progress: Tensor
    """[run] the share of the schedule that has passed, for schedules that hold inside a graph."""

    def __init__(self, blueprint: Blueprint, network: PsiNetwork) -> None:
        super().__init__()
        self.settings, self.returns = blueprint.settings, blueprint.returns
        self.network, self.actions = network, network.heads.actions
        self.target = deepcopy(network).requires_grad_(False)
        tasks = self.settings.known_tasks(blueprint.tasks)
        self.register_buffer(
            "weights", torch.zeros(len(blueprint.seeds), tasks, blueprint.features)
        )
        self.register_buffer("progress", torch.zeros(len(blueprint.seeds)))
        self._followers: list[tuple[Tensor, Tensor]] = []

    @abstractmethod
    def act(self, obs: Tensor, task: Tensor) -> Tensor:
        """Greedy actions [run, env, ...] for `obs` [run, env, obs] and task numbers [run, env]."""

    @abstractmethod
    def values(self, obs: Tensor, w: Tensor) -> Tensor:
        """Q [run, batch, policy, action] of the policies on offer, for w [run, batch, feature]."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Terms [run, ...] by name. Each run lowers the sum of its own means, and logs each."""

    def window(self, batch: Batch) -> tuple[Batch, Tensor]:
        """Each sample's next steps, and the states [run, time or 1, batch, obs] to value."""
        window = batch.window(self.returns.n)
        is_enough = self.returns.n > 1 and self.returns.estimator.reads_last_value_only
        return window, (window.last() if is_enough else window).next_obs

    def multi_step_target(
        self, window: Batch, features: Tensor, next_psi: Tensor, next_greedy: Tensor
    ) -> Tensor:
        """`sfrl.deep.targets.td_target`, under this agent's settings."""
        policy = self.actions, self.returns, self.settings.target_epsilon
        return td_target(window, features, next_psi, next_greedy, *policy, self.progress)

    def td_losses(self, psi: Tensor, target: Tensor, w: Tensor) -> dict[str, Tensor]:
        """Of ψ and its target [run, batch, head, feature], and each head's w, which broadcasts."""
        heads = self.network.heads
        terms = {"td": heads.squared_error(psi, target)}
        if self.settings.value_loss:
            # The error of ψ·w decides the actions, and may be small beside that of ψ.
            size = (w * heads.unit).abs().amax(3, keepdim=True).clamp(min=1e-30)
            error = ((psi - target) * (w / size * self.settings.value_loss**0.5)).sum(3)
            terms["value"] = error * error
        return terms

    def gpi(self, q: Tensor) -> Tensor:
        """The GPI rule: how good each action is [..., action], from Q [..., policy, action]."""
        return q.amax(-2)

    def gpi_or_own(self, q: Tensor, own: Tensor | None) -> Tensor:
        """As `gpi`, but the head `own` [run, batch or 1, 1] stands in for all, unless it is −1."""
        if own is not None and self._is_by_head(q):
            head = own.unsqueeze(3)
            q = q.where(head < 0, q.take_along_dim(head.clamp(min=0), 2))
        return self.gpi(q)

    def head_values(self, obs: Tensor, w: Tensor, q: Tensor, head: Tensor) -> Tensor:
        """Q [run, batch, action] of each `head` [run, batch, 1], even if it is not on offer to GPI.

        `q` is what `values` gave for `obs` [run, batch, obs] and w [run, batch, feature].
        """
        if not self._is_by_head(q):
            q = q_values(self.psi(obs), w)
        return q.take_along_dim(head.unsqueeze(3), 2).squeeze(2)

    def _is_by_head(self, q: Tensor) -> bool:
        """USFA, or a subclass, may offer other policies than those of its `weights`."""
        return q.shape[2] == self.weights.shape[1]

    def psi(self, obs: Tensor) -> Tensor:
        """ψ [run, batch, head, action, feature] of `obs` [run, batch, obs]."""
        psi: Tensor = self.network(obs)
        return psi

    def describe(self, w: Tensor) -> Tensor:
        """What `values` is told of the tasks w [run, batch, feature]. It may run on the host."""
        return w

    def set_tasks(self, weights: Tensor, replay: Replay) -> None:
        """Take the training tasks [run, task, feature], at the start and after every fit."""
        self.weights[:, : weights.shape[1]] = weights

    def review(self, replay: Replay, number: int) -> None:
        """Called outside any graph, at each of the settings' `review_steps`."""

    def for_one_run(self) -> None:
        """Called once it has been loaded as a policy, which will learn no more."""

    def offer(self, tasks: Tensor, own: bool) -> None:
        """As a policy, act by GPI over the policies of `tasks` [1, task, feature] from now on."""
        raise SfrlError(ONLY_STORED_HEADS)

    def notes(self, run: int) -> list[str]:
        """Sentences for the user, at the end of training."""
        return []

    def rescale(self, new: Rescaling) -> None:
        self.network.rescale(new)
        self.target.rescale(new)

    def move_target(self, tau: float) -> None:
        """Move the target network this share of the way to the online one."""
        if not self._followers:  # found on first use, once the agent is on its device
            self._followers += zip(*map(self._weights_of, (self.target, self.network)), strict=True)
        for target, online in self._followers:
            target.lerp_(online, tau)

    @staticmethod
    def _weights_of(network: PsiNetwork) -> list[Tensor]:
        """With a torso's own statistics, as batch normalisation keeps."""
        statistics = network.torso.buffers() if network.torso else ()
        return [x.detach() for x in (*network.parameters(), *statistics) if x.is_floating_point()]


def of_task(table: Tensor, task: Tensor) -> Tensor:
    """Each run's rows [run, batch, width] of `table` [run, task, width] for `task` [run, batch]."""
    return table.gather(1, task.unsqueeze(2).expand(-1, -1, table.shape[2]))


def build_agent(blueprint: Blueprint) -> Agent:
    """The settings' own agent, or the user's subclass of it."""
    settings = blueprint.settings
    kind = load_class("agent", settings.implementation, Agent)  # type: ignore[type-abstract]
    if settings.subclass:
        kind = load_class("agent.subclass", settings.subclass, kind)

    def build(seeds: tuple[int, ...]) -> Agent:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seeds[0])
            own = replace(blueprint, seeds=seeds)
            return construct("agent.subclass", kind, own, settings.subclass_kwargs)

    agent, runs = build(blueprint.seeds), len(blueprint.seeds)
    if settings.subclass and runs > 1:
        together = tensors_of(agent)
        for name, alone in tensors_of(build(blueprint.seeds[:1])).items():
            if not alone.ndim or together[name].shape != (runs * len(alone), *alone.shape[1:]):
                raise SfrlError(
                    f"{kind.__name__}.{name} has no run axis, so the seeds would share it. Build "
                    "the layer as a StackedLinear or inside a PerRun, from sfrl.deep.networks."
                )
    return agent

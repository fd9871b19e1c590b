"""Temporal-difference learning of ψ from replay: the one update function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from sfrl.core import gpi
from sfrl.core.estimators import ReturnSettings
from sfrl.core.returns import multi_step_returns
from sfrl.deep.mlp import Adam
from sfrl.deep.network import PsiNetwork
from sfrl.deep.replay import Replay, Transitions
from sfrl.deep.settings import DeepSettings


class Problem(NamedTuple):
    """Transitions as an agent's network sees them, each [run, ..., sample, width]."""

    inputs: Tensor
    next_inputs: Tensor
    features: Tensor


class Examples(NamedTuple):
    """What one update fits."""

    inputs: Tensor  # [run, batch, inputs]
    action: Tensor  # [run, batch, 1, 1, 1]
    target: Tensor  # [run, batch, head, 1, feature]


class Agent(ABC):
    """What sets SFDQN and DQN apart."""

    network: PsiNetwork
    weights: Tensor
    """[run, task, feature]: the training tasks, then any others that have a head."""
    head_weights: Tensor
    """[run, head, network feature]: what each head is greedy for."""
    target_gpi = False

    @abstractmethod
    def greedy(self, obs: Tensor, task: Tensor) -> Tensor:
        """Actions [run, env] for `obs` [run, env, obs] and the tasks' numbers [run, env]."""

    @abstractmethod
    def problem(self, windows: Transitions[Tensor]) -> Problem:
        """The learning problem in `windows` [run, time, batch, width]."""

    def tensors(self) -> dict[str, Tensor]:
        """All that a policy needs, each with a leading run axis."""
        return self.network.tensors() | {"weights": self.weights}


class Learner:
    """Every head learns from every transition. No statistic crosses the run axis."""

    def __init__(
        self, agent: Agent, replay: Replay, settings: DeepSettings, returns: ReturnSettings
    ) -> None:
        self._agent, self._replay, self._settings, self._returns = agent, replay, settings, returns
        network = self._network = agent.network
        self.target = network.mlp.zeros_like()
        self.optimiser = Adam(network.mlp, terms=settings.batch * network.shape.features)
        self.descend: Callable[[list[Tensor], Tensor, Tensor], None] = self.optimiser.step
        self.squared_error = torch.zeros(self.target.runs, 1, 1, device=self.target.flat.device)
        """Summed over all samples, heads and features since it was last cleared."""

    def update(self, rows: Tensor, lr: Tensor) -> None:
        """Lower each head's mean squared error on the windows that start at `rows` [run, batch].

        Shapes are fixed and nothing is read back to the host, so a graph can capture this.
        """
        self.fit(self.examples(rows), lr)

    def examples(self, rows: Tensor) -> Examples:
        windows = self._replay.windows(rows, self._returns.n)
        problem = self._agent.problem(windows)
        action = windows.action[:, 0].long().view(*rows.shape, 1, 1, 1)
        return Examples(problem.inputs[:, 0], action, self.targets(windows, problem)[0])

    def fit(self, examples: Examples, lr: Tensor) -> None:
        network = self._network
        psi, layers = network.forward(examples.inputs, network.mlp)
        taken = examples.action.expand_as(examples.target)
        error = psi.gather(3, taken).sub_(examples.target)
        if self._settings.normalise:
            error.div_(network.scale[:, :, :, :1])
        errors = error.view(network.mlp.runs, 1, -1)
        self.squared_error.baddbmm_(errors, errors.mT)

        # ψ is a view of the last layer, whose values the backward pass does not need.
        psi.zero_().scatter_(3, taken, error)
        self.descend(layers, layers[-1], lr)
        if self._settings.target_every == 1:
            self.move_target()

    def move_target(self) -> None:
        self.target.flat.lerp_(self._network.mlp.flat, self._settings.tau)

    def targets(self, windows: Transitions[Tensor], problem: Problem) -> Tensor:
        """G [time, run, batch, head, 1, feature], which lines up with ψ's action axis."""
        settings, agent, estimator = self._settings, self._agent, self._returns.estimator
        runs, steps, batch, _ = windows.action.shape
        _, heads, actions, features = self._network.shape
        epsilon = settings.target_epsilon

        def by_time(x: Tensor, *widths: int) -> Tensor:
            return x.view(runs, steps, batch, *widths).transpose(0, 1)

        def column(x: Tensor) -> Tensor:
            return by_time(x, 1, 1, x.shape[-1])

        next_inputs = problem.next_inputs.flatten(1, 2)
        next_psi, _ = self._network.forward(next_inputs, self.target)
        chooser = self._network(next_inputs) if settings.double else next_psi
        greedy = by_time(
            gpi.target_actions(chooser, agent.head_weights, agent.target_gpi), heads, 1, 1
        )
        psi = by_time(next_psi, heads, actions, features)
        v = psi.gather(4, greedy.expand(-1, -1, -1, -1, -1, features))
        if epsilon:
            v.lerp_(psi.mean(4, keepdim=True), epsilon)

        trace = baseline = v[:-1]
        if steps > 1:
            trace, next_action = column(windows.follows)[1:], column(windows.action)[1:]
            if self._returns.lam is not None:
                trace = trace * self._returns.lam
            if estimator.correction:
                pi = (next_action == greedy[:-1]) * (1 - epsilon) + epsilon / actions
                # Rows that are not written yet hold μ = 0.
                mu = column(windows.probability)[1:].clamp(min=1e-30)
                trace = trace * estimator.correction(pi, mu)
            if estimator.subtracts_q:
                baseline = psi[:-1].gather(4, next_action.long().expand_as(baseline))
        return multi_step_returns(
            column(problem.features), column(windows.discount), v, trace, baseline
        )

"""Temporal-difference learning of ψ from replay: the one update function."""

from abc import ABC, abstractmethod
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


def _of_action(action: Tensor, features: int) -> Tensor:
    """The index that gathers actions [run, batch, head] from ψ's action axis."""
    return action.view(*action.shape, 1, 1).expand(-1, -1, -1, 1, features)


class Learner:
    """Every head learns from every transition. No statistic crosses the run axis."""

    def __init__(
        self, agent: Agent, replay: Replay, settings: DeepSettings, returns: ReturnSettings
    ) -> None:
        self._agent, self._replay, self._settings, self._returns = agent, replay, settings, returns
        self._network = agent.network
        self.target = agent.network.mlp.zeros_like()
        self.optimiser = Adam(agent.network.mlp)
        self.loss_sum = torch.zeros(self.target.runs, device=self.target.flat.device)

    def update(self, rows: Tensor, lr: Tensor) -> None:
        """Learn from the windows that start at `rows` [run, batch].

        Shapes are fixed and nothing is read back to the host, so a graph can capture this.
        """
        network = self._network
        windows = self._replay.windows(rows, self._returns.n)
        problem = self._agent.problem(windows)
        _, heads, _, features = network.shape
        action = windows.action.long().expand(-1, -1, -1, heads)
        target = self.targets(windows, problem, action)[0]

        psi, layers = network.forward(problem.inputs[:, 0], network.mlp)
        taken = _of_action(action[:, 0], features)
        error = psi.gather(3, taken).sub_(target.unsqueeze(3))
        if self._settings.normalise:
            error.div_(network.scale[:, :, :, :1])
        self.loss_sum.add_(error.square().mean((1, 2, 3, 4)))

        # The gradient of each head's mean squared error. ψ is a view of the last layer, which the
        # backward pass does not read, so that memory can hold it.
        psi.zero_().scatter_(3, taken, error.mul_(2 / (rows.shape[1] * features)))
        self.optimiser.step(layers, layers[-1], lr)
        if self._settings.target_every == 1:
            self.move_target()

    def move_target(self) -> None:
        self.target.flat.lerp_(self._network.mlp.flat, self._settings.tau)

    def targets(self, windows: Transitions[Tensor], problem: Problem, action: Tensor) -> Tensor:
        """G [time, run, batch, head, feature], for `action` [run, time, batch, head]."""
        settings, agent, estimator = self._settings, self._agent, self._returns.estimator
        _, steps, batch, _ = action.shape
        _, _, actions, features = self._network.shape
        epsilon = settings.target_epsilon

        def by_time(x: Tensor) -> Tensor:
            """[run, time × batch, ...] to [time, run, batch, ...]."""
            return x.unflatten(1, (-1, batch)).transpose(0, 1)

        def column(x: Tensor) -> Tensor:
            """[run, time, batch, width] to [time, run, batch, 1, width], to broadcast over heads."""
            return x.transpose(0, 1).unsqueeze(3)

        next_inputs = problem.next_inputs.flatten(1, 2)
        psi, _ = self._network.forward(next_inputs, self.target)
        chooser = self._network(next_inputs) if settings.double else psi
        greedy = gpi.target_actions(chooser, agent.head_weights, agent.target_gpi)
        v = psi.gather(3, _of_action(greedy, features)).squeeze(3)
        v = by_time(v.lerp_(psi.mean(3), epsilon) if epsilon else v)

        trace = baseline = v[:-1]
        if steps > 1:
            trace = column(windows.follows)[1:]
            next_action = action[:, 1:].flatten(1, 2)
            if self._returns.lam is not None:
                trace = trace * self._returns.lam
            if estimator.correction:
                pi = (next_action == greedy[:, :-batch]) * (1 - epsilon) + epsilon / actions
                # Rows that are not written yet hold μ = 0.
                mu = column(windows.probability)[1:].clamp(min=1e-30)
                trace = trace * estimator.correction(by_time(pi).unsqueeze(4), mu)
            if estimator.subtracts_q:
                q = psi[:, :-batch].gather(3, _of_action(next_action, features))
                baseline = by_time(q.squeeze(3))
        return multi_step_returns(
            column(problem.features), column(windows.discount), v, trace, baseline
        )

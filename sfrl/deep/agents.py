"""SFDQN, and the goal-conditioned DQN that it is compared with."""

import torch
from torch import Tensor

from sfrl.core import gpi
from sfrl.deep.learner import Agent, Problem
from sfrl.deep.network import PsiNetwork
from sfrl.deep.replay import Transitions
from sfrl.deep.settings import DqnSettings, SfdqnSettings


def _of_task(table: Tensor, task: Tensor) -> Tensor:
    """Each run's rows [run, batch, width] of `table` [run, task, width] for `task` [run, batch]."""
    return table.gather(1, task.unsqueeze(2).expand(-1, -1, table.shape[2]))


class Sfdqn(Agent):
    """A head of successor features for each task."""

    def __init__(self, settings: SfdqnSettings, network: PsiNetwork, weights: Tensor) -> None:
        self.network, self.weights, self.head_weights = network, weights, weights
        self._gpi, self.target_gpi = settings.gpi, settings.target_gpi

    def greedy(self, obs: Tensor, task: Tensor) -> Tensor:
        q = gpi.q_values(self.network(obs), _of_task(self.weights, task))
        if not self._gpi:
            q = q.take_along_dim(task[:, :, None, None], 2)
        return gpi.improve(q)[0]

    def problem(self, windows: Transitions[Tensor]) -> Problem:
        return Problem(windows.obs, windows.next_obs, windows.features)


class Dqn(Agent):
    """One Q-network that is told the goal."""

    def __init__(
        self, settings: DqnSettings, network: PsiNetwork, weights: Tensor, goal_map: Tensor
    ) -> None:
        self.network, self.weights, self._relabel = network, weights, settings.relabel
        self.head_weights = weights.new_ones(len(weights), 1, 1)
        self._goal_map = goal_map  # [run, feature, goal]
        self._goals = weights @ goal_map

    def greedy(self, obs: Tensor, task: Tensor) -> Tensor:
        q = self.network(torch.cat([obs, _of_task(self._goals, task)], -1))
        return q.flatten(2).argmax(2)

    def problem(self, windows: Transitions[Tensor]) -> Problem:
        runs, steps, batch, _ = windows.obs.shape
        task = windows.task[:, 0, :, 0].long()
        if self._relabel:
            # Starting from a task that the sample chose reaches them all, even in a small batch.
            spread = torch.arange(batch, device=task.device)
            task = (task[:, :1] + spread) % self.weights.shape[1]
        goal = _of_task(self._goals, task).unsqueeze(1).expand(runs, steps, batch, -1)
        reward = windows.reward
        # A window of several steps may run past a change of task.
        if self._relabel or steps > 1:
            reward = (windows.features * _of_task(self.weights, task).unsqueeze(1)).sum(-1, True)
        inputs, next_inputs = (
            torch.cat([obs, goal], -1) for obs in (windows.obs, windows.next_obs)
        )
        return Problem(inputs, next_inputs, reward)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | {"goal_map": self._goal_map}

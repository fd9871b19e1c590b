"""The goal-conditioned DQN that SFDQN is compared with."""

import numpy as np
import torch
from torch import Tensor

from sfrl.deep.agents.base import Agent, Blueprint, of_task
from sfrl.deep.networks.heads import Outputs
from sfrl.deep.networks.psi import PsiNetwork
from sfrl.deep.networks.torsos import Scaled
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay
from sfrl.deep.run_axis import mean_and_scale
from sfrl.deep.scales import Rescaling
from sfrl.deep.settings import DqnSettings


class Dqn(Agent):
    """One Q-network that is told the goal: a ψ-network with one head, and reward as its feature."""

    has_psi = False
    settings: DqnSettings
    goals: Tensor  # [run, task, goal] the training tasks', scaled

    def __init__(self, blueprint: Blueprint) -> None:
        settings, spec, runs = blueprint.settings, blueprint.spec, len(blueprint.seeds)
        size = blueprint.goals(np.eye(1, blueprint.features)).shape[1]
        outputs, generators = Outputs(1, spec.actions, 1), blueprint.generators("network")
        super().__init__(blueprint, PsiNetwork(settings, spec, outputs, generators, 1, size))
        self._goals_of = blueprint.goals
        self.goal_coding = Scaled(runs, size)
        self.register_buffer("goals", torch.zeros(runs, blueprint.tasks, size))

    def describe(self, w: Tensor) -> Tensor:
        scaled: Tensor = self.goal_coding(self._unscaled_goals(w))
        return scaled

    def values(self, obs: Tensor, w: Tensor) -> Tensor:
        """Here `w` is a goal [run, batch, goal], as `describe` gives it."""
        q: Tensor = self.network(obs, goal=w).squeeze(4)
        return q

    def act(self, obs: Tensor, task: Tensor) -> Tensor:
        return self.actions.greedy(self.values(obs, of_task(self.goals, task)).squeeze(2))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        task = batch.task
        if self.settings.relabel:
            # Starting from a task that the sample chose reaches them all, even in a small batch.
            spread = torch.arange(task.shape[1], device=task.device)
            task = (task[:, :1] + spread) % self.weights.shape[1]
        goal = of_task(self.goals, task)
        target = self.td_target(batch, goal, of_task(self.weights, task))
        q = self.network(batch.obs, batch.action, goal)
        return self.td_losses(q, target, torch.ones_like(target))

    @torch.no_grad()
    def td_target(self, batch: Batch, goal: Tensor, w: Tensor) -> Tensor:
        """What Q(s, a) [run, batch, 1, 1] should be, for each sample's goal and w."""
        window, next_obs = self.window(batch)
        next_obs, shape = next_obs.flatten(1, 2), next_obs.shape[1:3]
        goal = goal.repeat(1, shape[0], 1) if shape[0] > 1 else goal
        q = self.target(next_obs, goal=goal).unflatten(1, shape)
        chooser = self.network(next_obs, goal=goal).view_as(q) if self.settings.double else q
        reward = (window.features * w.unsqueeze(1)).sum(3, keepdim=True)
        greedy = self.actions.greedy(chooser.squeeze(5))
        return self.multi_step_target(window, reward, q, greedy)

    def set_tasks(self, weights: Tensor, replay: Replay) -> None:
        super().set_tasks(weights, replay)
        if self.settings.normalise:
            self.goal_coding.mean[:], scale = mean_and_scale(self._unscaled_goals(weights))
            self.goal_coding.gain[:] = 1 / scale
        self.goals[:] = self.describe(weights)

    def rescale(self, new: Rescaling) -> None:
        """Q's scale is that of ψ·w over the training tasks."""
        offsets = (self.weights * new.psi_offset.unsqueeze(1)).double().sum(2)  # [run, task]
        squares = (self.weights * new.psi_scale.unsqueeze(1)).double().square().sum(2)
        scale = (squares.mean(1, keepdim=True) + offsets.var(1, correction=0, keepdim=True)).sqrt()
        offset, scale = offsets.mean(1, keepdim=True).float(), scale.where(scale > 0, 1).float()
        super().rescale(new._replace(psi_offset=offset, psi_scale=scale))

    def _unscaled_goals(self, w: Tensor) -> Tensor:
        tasks = w.flatten(0, 1).cpu().numpy()
        if self.settings.goal == "mean":
            goals = tasks @ self._goals_of(np.eye(tasks.shape[1]))
        else:
            goals = self._goals_of(tasks)
        return torch.tensor(goals, dtype=w.dtype).to(w.device).view(*w.shape[:2], -1)

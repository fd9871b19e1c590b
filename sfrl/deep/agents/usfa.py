"""USFA: one network ψ(s, a, z) for the policies of all tasks z, and GPI over any set of them."""

import numpy as np
import torch
from torch import Tensor

from sfrl.core.gpi import q_values
from sfrl.core.samples import evenly
from sfrl.core.streams import generator
from sfrl.deep.agents.base import Agent, Blueprint, of_task
from sfrl.deep.networks.universal import UniversalNetwork
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay
from sfrl.deep.settings import UsfaSettings
from sfrl.tasks.draws import OVER_ALL_FEATURES, draw_tasks
from sfrl.tasks.goals import GOAL_SAMPLES, Goals


class Usfa(Agent):
    settings: UsfaSettings
    network: UniversalNetwork
    target: UniversalNetwork
    pool: Tensor
    """[run, task, feature] what it trains on: the listed tasks, then those that were drawn."""

    def __init__(self, blueprint: Blueprint) -> None:
        settings, generators = blueprint.settings, blueprint.generators("network")
        assert isinstance(settings, UsfaSettings)
        network = UniversalNetwork(settings, blueprint.spec, blueprint.features, generators)
        super().__init__(blueprint, network)
        self._seeds = blueprint.seeds
        size = self.settings.pool_size(blueprint.tasks)
        self.register_buffer("pool", torch.zeros(len(generators), size, blueprint.features))
        self.offers_w, self.offers_weights = True, self.settings.gpi

    def psi(self, obs: Tensor) -> Tensor:
        z = self.weights.unsqueeze(1).expand(-1, obs.shape[1], -1, -1)
        psi: Tensor = self.network(obs, goal=z)
        return psi

    def values(self, obs: Tensor, w: Tensor) -> Tensor:
        """The policies are those of `weights`, then that of w itself."""
        offered = [self.weights.unsqueeze(1).expand(-1, obs.shape[1], -1, -1)] * self.offers_weights
        z = torch.cat([*offered, *[w.unsqueeze(2)] * self.offers_w], 2)
        return q_values(self.network(obs, goal=z), w)

    def act(self, obs: Tensor, task: Tensor) -> Tensor:
        return self.actions.improve(self.values(obs, of_task(self.pool, task)), self.gpi)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        z = self.sample_tasks(batch).unsqueeze(2)
        target = self.td_target(batch, z)
        return self.td_losses(self.network(batch.obs, batch.action, z), target, z)

    def sample_tasks(self, batch: Batch) -> Tensor:
        """z [run, batch, feature]: for some samples the task that was played, else any other."""
        task, played = batch.task, round(self.settings.on_policy * batch.task.shape[1])
        # The pool is in random order, and the samples choose where in it to start.
        start = batch.rows[:, :1] // batch.replay.stride + task[:, :1]
        ahead = torch.arange(task.shape[1] - played, device=task.device)
        others = (start + ahead) % self.pool.shape[1]
        return of_task(self.pool, torch.cat([task[:, :played], others], 1))

    @torch.no_grad()
    def td_target(self, batch: Batch, z: Tensor) -> Tensor:
        """What ψ(s, a, z) [run, batch, 1, feature] should be, for z [run, batch, 1, feature]."""
        window, next_obs = self.window(batch)
        psi = self.target.along(next_obs, z)
        chooser = self.network.along(next_obs, z) if self.settings.double else psi
        greedy = self.actions.greedy((chooser * z[:, None, :, :, None]).sum(5))
        return self.multi_step_target(window, window.features, psi, greedy)

    def offer(self, tasks: Tensor, own: bool) -> None:
        self.weights, self.offers_weights, self.offers_w = tasks, True, own

    def notes(self, run: int) -> list[str]:
        note = (
            "Its tasks were drawn over all features: that is task-agnostic training, not transfer."
        )
        return [note] * (self.settings.draw in OVER_ALL_FEATURES)

    def set_tasks(self, weights: Tensor, replay: Replay) -> None:
        super().set_tasks(weights, replay)
        settings, count = self.settings, self.pool.shape[1]
        pools = []
        for run, (listed, seed) in enumerate(zip(weights.cpu().numpy(), self._seeds, strict=True)):
            goals = self._find_goals(replay, run) if settings.draw == "goals" else None
            random = generator(seed, "pool")
            pools.append(draw_tasks(settings.draw, listed, count, settings.spread, random, goals))
        self.pool[:] = torch.from_numpy(np.stack(pools)).to(self.pool)

    def _find_goals(self, replay: Replay, run: int) -> Goals | None:
        """And from now on, tell tasks apart by their rewards at those goals."""
        rows = replay.stored_rows()[run]
        rows = rows[torch.from_numpy(evenly(len(rows), GOAL_SAMPLES)).to(rows)]
        goals = Goals.among(replay.fetch("features", rows).nan_to_num(0, 0, 0).cpu().numpy())
        for metric in (self.network.metric, self.target.metric):
            if goals and metric is not None:
                metric[run] = torch.from_numpy(goals.metric()).to(metric)
        return goals

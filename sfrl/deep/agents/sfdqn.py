"""SFDQN: a head of successor features for each task, and GPI over them."""

import torch
from torch import Tensor

from sfrl.core.gpi import q_values
from sfrl.deep.agents.base import Agent, Blueprint, of_task
from sfrl.deep.networks.heads import Outputs
from sfrl.deep.networks.psi import PsiNetwork
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay
from sfrl.deep.settings import SfdqnSettings
from sfrl.tasks.library import blend


class Sfdqn(Agent):
    settings: SfdqnSettings

    def __init__(self, blueprint: Blueprint) -> None:
        settings, spec = blueprint.settings, blueprint.spec
        outputs = Outputs(settings.known_tasks(blueprint.tasks), spec.actions, blueprint.features)
        generators, nets = blueprint.generators("network"), settings.networks(blueprint.tasks)
        super().__init__(blueprint, PsiNetwork(settings, spec, outputs, generators, nets))

    def values(self, obs: Tensor, w: Tensor) -> Tensor:
        return q_values(self.psi(obs), w)

    def act(self, obs: Tensor, task: Tensor) -> Tensor:
        w = of_task(self.weights, task)
        q = self.values(obs, w)
        if not self.settings.gpi:
            q = self.head_values(obs, w, q, task.unsqueeze(2)).unsqueeze(2)
        return self.actions.improve(q, self.gpi)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Every head learns from every transition."""
        target = self.td_target(batch)
        psi = self.network(batch.obs, batch.action)
        return self.td_losses(psi, target, self.weights.unsqueeze(1))

    @torch.no_grad()
    def td_target(self, batch: Batch) -> Tensor:
        """What ψ(s, a) [run, batch, head, feature] should be."""
        window, next_obs = self.window(batch)
        next_obs, shape = next_obs.flatten(1, 2), next_obs.shape[1:3]
        psi = self.target(next_obs)
        greedy = self.target_actions(self.network(next_obs) if self.settings.double else psi)
        psi, greedy = psi.unflatten(1, shape), greedy.unflatten(1, shape)
        return self.multi_step_target(window, window.features, psi, greedy)

    def target_actions(self, psi: Tensor) -> Tensor:
        """Each head's greedy action [run, batch, head, ...] under its own w, from all heads' ψ."""
        runs, batch, heads, actions, features = psi.shape
        if self.settings.target_gpi:
            q = self.weights.bmm(psi.reshape(runs, -1, features).mT)
            greedy = self.actions.improve(q.view(runs, heads, batch, heads, actions), self.gpi)
        else:
            own = psi.transpose(1, 2).reshape(runs, heads, -1, features)
            q = (self.weights.unsqueeze(2) @ own.mT).view(runs, heads, batch, actions)
            greedy = self.actions.greedy(q)
        return greedy.transpose(1, 2)

    def set_tasks(self, weights: Tensor, replay: Replay) -> None:
        super().set_tasks(weights, replay)
        count = weights.shape[1]
        if self.settings.blends and replay.filled:
            neighbours = self.settings.known_tasks(count) // count - 2
            sources, (features,) = weights.cpu().numpy(), replay.contents("features")
            for run, phi in enumerate(features.nan_to_num(0, 0, 0).cpu().numpy()):
                blends = blend(sources[run], phi, neighbours, self.settings.blend_repulsion)
                self.weights[run, count:] = torch.from_numpy(blends).flatten(0, 1)

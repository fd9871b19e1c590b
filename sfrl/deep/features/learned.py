"""Features φ̃(s, a, s′) learned from scalar rewards."""

import torch
from torch import Tensor

from sfrl.core.state import Array
from sfrl.core.streams import Uniforms, generator
from sfrl.deep.actions import actions_of
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.features.given import Features
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.deep.networks.layers import StackedLinear, StackedMlp
from sfrl.deep.networks.torsos import Scaled
from sfrl.deep.optimiser import Adam
from sfrl.deep.replay.storage import Replay, Transitions
from sfrl.deep.tensors import mean_and_scale

CLUSTERING_ROUNDS = 10


class FeatureLearner(Features):
    """φ̃ is a code, a radial basis over that code, and a constant.

    A network predicts every training task's reward, and the code is the principal components of
    those predictions. It holds just what the rewards depend on, but spans only their mixtures. The
    basis adds other functions of the same quantities, as a new task's reward tends to be.
    """

    learns_phi = True
    settings: LearnedFeatures
    components: Tensor  # [run, task, code]
    centres: Tensor  # [run, centre, code]

    def __init__(self, settings: LearnedFeatures, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        seeds, tasks = self._seeds, self._tasks = blueprint.seeds, blueprint.tasks
        self.ridge, self._actions = settings.ridge, blueprint.spec.actions
        self._numbering = actions_of(blueprint.spec)
        self.coding = Scaled(len(seeds), blueprint.spec.obs_size)
        self.hidden, self.output = self._new_layers()
        code = min(tasks, settings.width - 1)
        self.register_buffer("components", torch.zeros(len(seeds), tasks, code))
        self.register_buffer("centres", torch.zeros(len(seeds), settings.width - 1 - code, code))

    def forward(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """φ̃ [run, batch, width] of observations [run, batch, obs] and actions [run, batch]."""
        code = self.output(self.hidden(self._inputs(obs, action, next_obs))) @ self.components
        basis = (_squared_distances(code, self.centres) + self.settings.smoothing**2).sqrt()
        return torch.cat([code, basis, torch.ones_like(code[..., :1])], -1)

    @torch.no_grad()
    def seen(self, step: Transitions, tasks: Array) -> Transitions:
        """The environment's φ stops here."""
        obs, action, next_obs = (
            torch.from_numpy(step[name]).to(self.centres.device)
            for name in ("obs", "action", "next_obs")
        )
        features = self(obs.float(), action, next_obs.float()).cpu().numpy()
        return super().seen(step, tasks) | {"features": features}

    @torch.no_grad()
    def fit(self, replay: Replay) -> None:
        """Of each transition, only the reward of the task that was played counts."""
        transitions = replay.contents("obs", "action", "next_obs")
        self.coding.mean[:], scale = mean_and_scale(transitions[0])
        self.coding.gain[:] = 1 / scale
        inputs = self._inputs(*transitions)
        self._fit_rewards(inputs, *replay.contents("task", "reward"))
        for run, predicted in enumerate(self.output(self.hidden(inputs))):
            # nan_to_num leaves a fit that diverged for the trainer's own check to find.
            predicted = predicted.nan_to_num(0, 0, 0).double()
            centred = predicted - predicted.mean(0)
            directions = torch.linalg.svd(centred.T @ centred).U[:, : self.components.shape[2]]
            # Signs are arbitrary, and rounding must not flip them.
            self.components[run] = directions * directions[:1].sign().where(directions[:1] != 0, 1)
            self.centres[run] = _cluster(
                predicted.float() @ self.components[run], self.centres.shape[1]
            )
        replay.overwrite("features", self(*transitions))

    def _fit_rewards(self, inputs: Tensor, task: Tensor, reward: Tensor) -> None:
        settings, device = self.settings, inputs.device
        mean, scale = mean_and_scale(reward.unsqueeze(2))
        table = torch.cat([inputs, task.unsqueeze(2), (reward.unsqueeze(2) - mean) / scale], -1)
        starts = table.shape[1] * torch.arange(len(table), device=device).unsqueeze(1)
        for own, new in zip((self.hidden, self.output), self._new_layers(), strict=True):
            own.load_state_dict(new.to(device).state_dict())
        first = next(self.hidden.parameters(), self.output.weight)
        optimiser, draws = Adam(self), Uniforms(self._seeds, "encoder batch", settings.batch)
        for update in range(settings.updates):
            rows = torch.from_numpy(draws[update] * table.shape[1]).long().to(device) + starts
            batch = table.flatten(0, 1).index_select(0, rows.view(-1)).unflatten(0, rows.shape)
            x, played, target = batch.split_with_sizes([inputs.shape[2], 1, 1], -1)
            with torch.enable_grad():
                predicted = self.output(self.hidden(x)).gather(2, played.long())
                torch.nn.functional.mse_loss(predicted, target, reduction="sum").backward()
            lr = settings.lr * (1 - update / settings.updates)
            optimiser.step(table.new_full((), lr))
            # Shrink each input's weights as a group, so that inputs the rewards ignore drop out.
            norms = first.norm(dim=2, keepdim=True).clamp(min=1e-12)
            first.mul_((1 - lr * settings.sparsity / norms).clamp(min=0))

    def _new_layers(self) -> tuple[StackedMlp, StackedLinear]:
        generators = [generator(seed, "encoder") for seed in self._seeds]
        sizes = [2 * self.coding.width + self._actions, *self.settings.hidden]
        return StackedMlp(sizes, generators), StackedLinear(sizes[-1], self._tasks, generators)

    def _inputs(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        one_hot = self._numbering.one_hot(action)
        return torch.cat([self.coding(obs), one_hot, self.coding(next_obs)], -1)


def _squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    return (points.unsqueeze(-2) - centres.unsqueeze(-3)).square().sum(-1)


def _cluster(points: Tensor, count: int) -> Tensor:
    """k-means centres [count, code] of `points` [sample, code], from a farthest-point start."""
    centres, nearest = points[:0], torch.full_like(points[:, 0], torch.inf)
    for _ in range(count):
        centres = torch.cat([centres, points[nearest.argmax()][None]])
        nearest = nearest.minimum(_squared_distances(points, centres[-1:])[:, 0])
    for _ in range(CLUSTERING_ROUNDS if count else 0):
        cluster = _squared_distances(points, centres).argmin(1)
        members = torch.nn.functional.one_hot(cluster, count).T.float()
        sizes = members.sum(1, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes, centres)
    return centres

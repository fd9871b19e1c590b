"""Features φ̃(s, a, s′) learned from scalar rewards."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sfrl.core.streams import Uniforms, generator
from sfrl.deep.mlp import Adam, StackedMlp
from sfrl.deep.replay import Transitions
from sfrl.deep.settings import LearnedFeatures
from sfrl.deep.tensors import mean_and_scale

CLUSTERING_ROUNDS = 10


class Encoder:
    """φ̃ is a code, a radial basis over that code, and a constant.

    A network predicts every training task's reward, and the code is the principal components of
    those predictions. It holds just what the rewards depend on, but spans only their mixtures. The
    basis adds other functions of the same quantities, as a new task's reward tends to be.
    """

    def __init__(
        self,
        settings: LearnedFeatures,
        obs_size: int,
        actions: int,
        tasks: int,
        runs: int,
        device: torch.device,
    ) -> None:
        self._settings = settings
        sizes = [2 * obs_size + actions, *settings.hidden, tasks]
        self._mlp = StackedMlp(runs, 1, sizes, "relu", device)
        self._one_hot = torch.eye(actions, device=device)
        self._mean = torch.zeros(runs, 1, obs_size, device=device)
        self._scale = torch.ones_like(self._mean)
        code = min(tasks, settings.width - 1)
        self._components = torch.zeros(runs, tasks, code, device=device)
        self._centres = torch.zeros(runs, settings.width - 1 - code, code, device=device)

    def tensors(self) -> dict[str, Tensor]:
        names = ("mean", "scale", "components", "centres")
        return self._mlp.tensors() | {name: getattr(self, f"_{name}") for name in names}

    def __call__(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """φ̃ [run, batch, width] of transitions [run, batch, obs or 1]."""
        code = self._mlp.forward(self._inputs(obs, action, next_obs))[-1] @ self._components
        basis = (_squared_distances(code, self._centres) + self._settings.smoothing**2).sqrt()
        return torch.cat([code, basis, torch.ones_like(action)], -1)

    def fit(self, data: Transitions[Tensor], seeds: Sequence[int]) -> None:
        """Learn from `data` [run, sample, width], of which only the played task's reward counts."""
        self._mean[:], self._scale[:] = mean_and_scale(data.obs)
        inputs = self._inputs(data.obs, data.action, data.next_obs)
        self._fit_rewards(inputs, data, seeds)
        for run, predicted in enumerate(self._mlp.forward(inputs)[-1]):
            # nan_to_num leaves a fit that diverged for the trainer's own check to find.
            predicted = predicted.nan_to_num(0, 0, 0).double()
            centred = predicted - predicted.mean(0)
            directions = torch.linalg.svd(centred.T @ centred).U[:, : self._components.shape[2]]
            # Signs are arbitrary, and rounding must not flip them.
            self._components[run] = directions * directions[:1].sign().where(directions[:1] != 0, 1)
            self._centres[run] = _cluster(
                predicted.float() @ self._components[run], self._centres.shape[1]
            )

    def _fit_rewards(self, inputs: Tensor, data: Transitions[Tensor], seeds: Sequence[int]) -> None:
        settings, mlp = self._settings, self._mlp
        mean, scale = mean_and_scale(data.reward)
        table = torch.cat([inputs, data.task, (data.reward - mean) / scale], -1)
        runs = torch.arange(len(seeds), device=table.device)[:, None]
        mlp.initialise([generator(seed, "encoder") for seed in seeds])
        optimiser, draws = (
            Adam(mlp, settings.batch),
            Uniforms(seeds, "encoder batch", settings.batch),
        )
        for update in range(settings.updates):
            rows = torch.from_numpy(draws[update] * table.shape[1]).long().to(table.device)
            x, task, reward = table[runs, rows].split([inputs.shape[2], 1, 1], -1)
            layers, played = mlp.forward(x), task.long()
            error = layers[-1].gather(2, played) - reward
            lr = table.new_full((), settings.lr * (1 - update / settings.updates))
            optimiser.step(layers, layers[-1].zero_().scatter_(2, played, error), lr)
            # Shrink each input's weights as a group, so that inputs the rewards ignore drop out.
            first = mlp.weights[0]
            norms = first.norm(dim=2, keepdim=True).clamp(min=1e-12)
            first.mul_((1 - lr * settings.sparsity / norms).clamp(min=0))

    def _inputs(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        before, after = ((x - self._mean) / self._scale for x in (obs, next_obs))
        return torch.cat([before, self._one_hot[action[..., 0].long()], after], -1)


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

"""Features φ̃(s, a, s′) learned from scalar rewards."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sfrl.core.streams import Uniforms, generator
from sfrl.deep.mlp import Adam, StackedMlp
from sfrl.deep.replay import Transitions
from sfrl.deep.settings import LearnedFeatures
from sfrl.deep.tensors import mean_and_scale


class Encoder:
    """A network that predicts every training task's reward through a narrow bottleneck.

    The bottleneck keeps just what the rewards depend on, and the last hidden layer is a basis over
    that, so it spans more rewards than those it was trained on. φ̃ is that layer and a constant.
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
        inputs = 2 * obs_size + actions
        sizes = [inputs, *settings.hidden, settings.bottleneck, settings.width - 1, tasks]
        self._mlp = StackedMlp(runs, 1, sizes, "tanh", device)
        self._one_hot = torch.eye(actions, device=device)
        self._mean = torch.zeros(runs, 1, obs_size, device=device)
        self._scale = torch.ones_like(self._mean)

    def tensors(self) -> dict[str, Tensor]:
        return self._mlp.tensors() | {"mean": self._mean, "scale": self._scale}

    def __call__(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """φ̃ [run, batch, width] of transitions [run, batch, obs or 1]."""
        basis = self._mlp.forward(self._inputs(obs, action, next_obs))[-2]
        return torch.nn.functional.pad(basis, (0, 1), value=1.0)

    def fit(self, data: Transitions[Tensor], seeds: Sequence[int]) -> None:
        """Learn from `data` [run, sample, width], of which only the played task's reward counts."""
        settings, mlp = self._settings, self._mlp
        self._mean[:], self._scale[:] = mean_and_scale(data.obs)
        mean, scale = mean_and_scale(data.reward)
        inputs = self._inputs(data.obs, data.action, data.next_obs)
        table = torch.cat([inputs, data.task, (data.reward - mean) / scale], -1)
        runs = torch.arange(len(seeds), device=table.device)[:, None]

        mlp.initialise([generator(seed, "encoder") for seed in seeds])
        optimiser, draws = Adam(mlp), Uniforms(seeds, "encoder batch", settings.batch)
        for update in range(settings.updates):
            rows = torch.from_numpy(draws[update] * table.shape[1]).long().to(table.device)
            x, task, reward = table[runs, rows].split([inputs.shape[2], 1, 1], -1)
            layers, played = mlp.forward(x), task.long()
            error = (layers[-1].gather(2, played) - reward) / settings.batch
            gradient = torch.zeros_like(layers[-1]).scatter_(2, played, error)
            lr = table.new_full((), settings.lr * (1 - update / settings.updates))
            optimiser.step(layers, gradient, lr)

    def _inputs(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        before, after = ((x - self._mean) / self._scale for x in (obs, next_obs))
        return torch.cat([before, self._one_hot[action[..., 0].long()], after], -1)

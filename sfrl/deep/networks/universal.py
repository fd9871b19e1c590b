"""The ψ-network that is told a task."""

import torch
from torch import Tensor, nn

from sfrl.core.spec import Spec
from sfrl.deep.networks.heads import Outputs
from sfrl.deep.networks.layers import Generators, StackedMlp
from sfrl.deep.networks.psi import PsiNetwork
from sfrl.deep.settings import UsfaSettings


class UniversalNetwork(PsiNetwork):
    """ψ(s, a, z). The first hidden layer is multiplied by an embedding of z's direction."""

    def __init__(
        self, settings: UsfaSettings, spec: Spec, features: int, generators: Generators
    ) -> None:
        super().__init__(settings, spec, Outputs(1, spec.actions, features), generators)
        self.task = StackedMlp([features, settings.widths[0]], generators, 1, "relu", True)
        self.metric: Tensor | None
        """[run, feature, feature] z is embedded through it, so that like rewards look alike."""
        same = torch.eye(features).repeat(len(generators), 1, 1)
        self.register_buffer("metric", same if settings.draw == "goals" else None)

    def forward(
        self, obs: Tensor, action: Tensor | None = None, goal: Tensor | None = None
    ) -> Tensor:
        """As `PsiNetwork`, with a head for each of the tasks `goal` [run, batch, head, feature]."""
        assert goal is not None
        runs, batch, heads, _ = goal.shape
        x = self._embed_obs(obs).unsqueeze(2) * self._embed_tasks(goal)
        taken = None if action is None else action.repeat_interleave(heads, 1)
        psi: Tensor = self.heads(self.hidden(x.flatten(1, 2), first=1), taken)
        return psi.view(runs, batch, heads, *psi.shape[3:])

    def along(self, obs: Tensor, z: Tensor) -> Tensor:
        """ψ [run, time, batch, 1, action, feature] of windows, for z [run, batch, 1, feature]."""
        x = self._embed_obs(obs.flatten(1, 2)).unflatten(1, obs.shape[1:3])
        x = x * self._embed_tasks(z).transpose(1, 2)
        psi: Tensor = self.heads(self.hidden(x.flatten(1, 2), first=1))
        return psi.view(*obs.shape[:3], *psi.shape[2:])

    def _embed_obs(self, obs: Tensor) -> Tensor:
        embedding: Tensor = self.hidden(self.encode(obs), last=1)
        return embedding

    def _embed_tasks(self, z: Tensor) -> Tensor:
        """Only z's direction counts, since scaling a task leaves its policy as it is."""
        if self.metric is not None:
            z = z.flatten(1, 2).bmm(self.metric).view_as(z)
        largest = z.abs().amax(3, keepdim=True).clamp(min=1e-30)
        direction = nn.functional.normalize(z / largest, dim=3) * z.shape[3] ** 0.5
        embedding: Tensor = self.task(direction.flatten(1, 2)).unflatten(1, z.shape[1:3])
        return embedding

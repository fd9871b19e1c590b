"""The ψ-network: a torso, hidden layers and heads."""

import torch
from torch import Tensor, nn

from sfrl.core.spec import Spec
from sfrl.deep.networks.heads import Outputs, PsiHeads
from sfrl.deep.networks.layers import Generators, StackedLinear, StackedMlp
from sfrl.deep.networks.torsos import Binned, OneHot, Scaled, UserTorso, one_hot_columns
from sfrl.deep.scales import Rescaling
from sfrl.deep.settings import DeepSettings
from sfrl.deep.tensors import assign


class PsiNetwork(nn.Module):
    """One network for all heads, or `nets` networks with a head each."""

    def __init__(
        self,
        settings: DeepSettings,
        spec: Spec,
        outputs: Outputs,
        generators: Generators,
        nets: int = 1,
        goal_size: int = 0,
    ) -> None:
        super().__init__()
        self.nets, runs = nets, len(generators)
        self.coding: Scaled | Binned | None = None
        self.torso: UserTorso | None = None
        if settings.torso:
            self.torso = UserTorso(settings.torso, settings.torso_kwargs, spec, generators, nets)
        elif settings.bins:
            self.coding = Binned(runs, spec, settings.bins)
        elif settings.normalise:
            self.coding = Scaled(runs, spec.obs_size)
        first = self.torso or self.coding
        self.one_hot = (
            OneHot(runs, spec) if settings.uses_one_hot and one_hot_columns(spec) else None
        )
        extra = goal_size + (self.one_hot.width if self.one_hot else 0)
        sizes = [(first.width if first else spec.obs_size) + extra, *settings.widths]
        self.hidden = StackedMlp(sizes, generators, nets, settings.activation, settings.layer_norm)
        self.heads = PsiHeads(
            self.hidden.width, outputs, generators, nets, settings.normalise, settings.dueling
        )

    def forward(
        self, obs: Tensor, action: Tensor | None = None, goal: Tensor | None = None
    ) -> Tensor:
        """ψ [run, batch, head, action, feature] of `obs` [run, batch, obs].

        Given `action` [run, batch], only that action's ψ [run, batch, head, feature].
        """
        psi: Tensor = self.heads(self.embed(obs, goal), action)
        return psi

    def embed(self, obs: Tensor, goal: Tensor | None = None) -> Tensor:
        """What the heads read, [run × nets, batch, width]. `goal` is [run, batch, goal]."""
        x = self.encode(obs)
        embedding: Tensor = self.hidden(x if goal is None else torch.cat([x, goal], 2))
        return embedding

    def encode(self, obs: Tensor) -> Tensor:
        """What the hidden layers read, [run × nets, batch, width]."""
        x: Tensor = self.coding(obs) if self.coding else obs
        if self.one_hot:
            x = torch.cat([x, self.one_hot(obs)], 2)
        if self.nets > 1:
            x = x.unsqueeze(1).expand(-1, self.nets, -1, -1).flatten(0, 1)
        if self.torso:
            x = self.torso(x)
        return x

    @torch.no_grad()
    def rescale(self, new: Rescaling) -> None:
        """Take on new scales. If outputs are to be kept, the weights make up for the change."""
        if isinstance(self.coding, Scaled):
            mean, gain = new.obs_mean.unsqueeze(1), new.obs_gain.unsqueeze(1)
            if new.keep_outputs:
                # A gain of 0 belongs to an input that has never varied.
                ratio = (self.coding.gain / gain).where(gain > 0, 0)
                self._absorb(ratio, (mean - self.coding.mean) * self.coding.gain, new.runs)
            assign(self.coding.mean, mean, new.runs)
            assign(self.coding.gain, gain, new.runs)
        self.heads.rescale(new.psi_offset, new.psi_scale, new.runs, new.keep_outputs)

    def _absorb(self, ratio: Tensor, shift: Tensor, runs: Tensor) -> None:
        """Change the first layer f(x) into f(ratio · x + shift). Both are [run, 1, inputs]."""
        ratio, shift = (x.repeat_interleave(self.nets, 0).mT for x in (ratio, shift))
        for first in [*self.hidden.layers][:1] or self.heads.children():
            assert isinstance(first, StackedLinear)
            weight = first.weight[:, : ratio.shape[1]]
            assign(first.bias, first.bias + (shift * weight).sum(1, keepdim=True), runs)
            assign(weight, ratio * weight, runs)

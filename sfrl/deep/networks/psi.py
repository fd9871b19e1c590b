"""The ψ-network: a torso, hidden layers and heads."""

import torch
from torch import Tensor, nn

from sfrl.core.spec import Spec
from sfrl.deep.actions import actions_of
from sfrl.deep.networks.convolutions import ImageTorso
from sfrl.deep.networks.heads import Outputs, PsiHeads
from sfrl.deep.networks.layers import Generators, StackedLinear, StackedMlp
from sfrl.deep.networks.torsos import Binned, OneHot, Scaled, UserTorso, one_hot_columns
from sfrl.deep.run_axis import assign
from sfrl.deep.scales import Rescaling
from sfrl.deep.settings import DeepSettings

PER_NET = ("torso", "hidden", "heads.linear", "heads.common")
"""The parts whose tensors are [run × nets, ...]."""
PER_HEAD = ("heads.linear", "heads.common", "heads.offset", "heads.scale")
"""Those with a stretch for each of a network's heads, after their second axis."""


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
        self.torso: UserTorso | ImageTorso | None = None
        if channels := settings.channels(spec):
            self.torso = ImageTorso(spec, channels, generators, nets)
        self._gaps, vector = settings.layout(spec).gaps, settings.vector_spec(spec)
        self._has_vector = bool(vector.obs_size) and not settings.torso
        if settings.torso:
            self.torso = UserTorso(settings.torso, settings.torso_kwargs, spec, generators, nets)
        elif self._has_vector and settings.bins:
            self.coding = Binned(runs, vector, settings.bins)
        elif self._has_vector and settings.normalise:
            self.coding = Scaled(runs, vector.obs_size)
        self.one_hot = (
            OneHot(runs, vector) if settings.uses_one_hot and one_hot_columns(vector) else None
        )
        plain = vector.obs_size if self._has_vector and not self.coding else 0
        coded = sum(part.width for part in (self.coding, self.one_hot, self.torso) if part)
        sizes = [plain + coded + goal_size, *settings.widths]
        self.hidden = StackedMlp(sizes, generators, nets, settings.activation, settings.layer_norm)
        self.heads = PsiHeads(
            self.hidden.width,
            outputs,
            generators,
            nets,
            settings.normalise,
            settings.dueling,
            actions_of(spec),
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
        if not self.torso:
            return self._coded(obs.float())
        is_users = isinstance(self.torso, UserTorso)
        x: Tensor = self.torso(self._for_each_net(obs.float()) if is_users else obs)
        if not self._has_vector:
            return x
        vector = torch.cat([obs[..., gap] for gap in self._gaps], 2).float()
        return torch.cat([self._coded(vector), x], 2)

    def _coded(self, vector: Tensor) -> Tensor:
        x: Tensor = self.coding(vector) if self.coding else vector
        if self.one_hot:
            x = torch.cat([x, self.one_hot(vector)], 2)
        return self._for_each_net(x)

    def _for_each_net(self, x: Tensor) -> Tensor:
        return x if self.nets == 1 else x.unsqueeze(1).expand(-1, self.nets, -1, -1).flatten(0, 1)

    @torch.no_grad()
    def rescale(self, new: Rescaling) -> None:
        """Take on new scales. If outputs are to be kept, the weights make up for the change."""
        if isinstance(self.torso, ImageTorso) and new.sample is not None:
            self.torso.calibrate(new.sample)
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

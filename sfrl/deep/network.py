"""The ψ-network."""

from typing import NamedTuple

import torch
from torch import Tensor

from sfrl.deep.mlp import StackedMlp
from sfrl.deep.settings import DeepSettings, SfdqnSettings
from sfrl.deep.tensors import mean_and_scale

MAX_HORIZON = 100.0


def bins(settings: DeepSettings) -> int | None:
    return settings.bins if isinstance(settings, SfdqnSettings) else None


class Shape(NamedTuple):
    """A DQN's network has one head and one feature, the reward."""

    inputs: int
    heads: int
    actions: int
    features: int

    def nets(self, settings: DeepSettings) -> int:
        return self.heads if isinstance(settings, SfdqnSettings) and not settings.shared else 1

    def sizes(self, settings: DeepSettings) -> list[int]:
        outputs = self.heads // self.nets(settings) * self.actions * self.features
        return [self.inputs * (bins(settings) or 1), *settings.hidden, outputs]


class PsiNetwork:
    """ψ = offset + scale · mlp((x − input_mean) / input_scale), so ψ stays in φ's true units."""

    def __init__(
        self, settings: DeepSettings, shape: Shape, runs: int, device: torch.device
    ) -> None:
        self.shape, self._normalise = shape, settings.normalise
        self.mlp = StackedMlp(
            runs, shape.nets(settings), shape.sizes(settings), settings.activation, device
        )
        count = bins(settings)
        self._bins = torch.arange(count, device=device) if count else None
        self.input_mean = torch.zeros(runs, 1, shape.inputs, device=device)
        self.input_scale = torch.ones_like(self.input_mean)
        # Repeated for every output: a short last axis would keep a CPU from vectorising.
        self.offset = torch.zeros(runs, 1, *shape[1:], device=device)
        self.scale = torch.ones_like(self.offset)

    def tensors(self) -> dict[str, Tensor]:
        """Everything that defines ψ, each with a leading run axis."""
        names = ("input_mean", "input_scale", "offset", "scale")
        return self.mlp.tensors() | {name: getattr(self, name) for name in names}

    def set_bounds(self, low: Tensor, high: Tensor) -> None:
        """Put the first bin at `low` [inputs] and the last at `high`, if there are bins."""
        if self._bins is not None:
            self.input_mean[:] = low
            self.input_scale[:] = (high - low).where(high > low, 1) / (len(self._bins) - 1)

    def calibrate(self, inputs: Tensor, features: Tensor, discount: Tensor) -> None:
        """Set the scales from samples of inputs, φ and γ_t, each [run, sample, width]."""
        if not self._normalise:
            return
        if self._bins is None:
            self.input_mean[:], self.input_scale[:] = mean_and_scale(inputs)
        horizon = (1 / (1 - discount.mean(1, keepdim=True))).clamp(max=MAX_HORIZON)
        mean, scale = mean_and_scale(features)
        self.offset[:] = (mean * horizon)[:, :, None, None]
        self.scale[:] = (scale * horizon)[:, :, None, None]

    def forward(self, x: Tensor, mlp: StackedMlp) -> tuple[Tensor, list[Tensor]]:
        """ψ [run, batch, head, action, feature] of x [run, batch, inputs], and `mlp`'s layers."""
        runs, batch, _ = x.shape
        if self._normalise or self._bins is not None:
            x = (x - self.input_mean) / self.input_scale
        if self._bins is not None:  # one-hot at a bin, and shared between two elsewhere
            x = (1 - (x.unsqueeze(3) - self._bins).abs()).relu_().flatten(2)
        if mlp.nets == 1:
            layers = mlp.forward(x)
            psi = layers[-1].view(runs, batch, *self.shape[1:])
        else:
            layers = mlp.forward(x.unsqueeze(1).expand(-1, mlp.nets, -1, -1).flatten(0, 1))
            psi = layers[-1].view(runs, mlp.nets, batch, *self.shape[2:]).transpose(1, 2)
        if self._normalise:
            psi.mul_(self.scale).add_(self.offset)
        return psi, layers

    def __call__(self, x: Tensor) -> Tensor:
        return self.forward(x, self.mlp)[0]

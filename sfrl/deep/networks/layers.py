"""Many small perceptrons as one."""

from collections.abc import Callable, Sequence
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from sfrl.deep.settings import Activation

Generators = Sequence[np.random.Generator]
"""One for each run, so that a run's weights do not depend on its neighbours."""

NARROW, TALL = 16, 64
"""With so few outputs and so many rows, a CPU is much faster at the transposed product."""

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "elu": nn.functional.elu,
    "gelu": nn.functional.gelu,
    "silu": nn.functional.silu,
    "mish": nn.functional.mish,
    "leaky_relu": nn.functional.leaky_relu,
}


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """x [copy, batch, inputs] @ weight [copy, inputs, outputs] + bias [copy, 1, outputs]."""
    if weight.shape[2] < NARROW and not torch.compiler.is_exporting() and x.shape[1] >= TALL:
        return torch.baddbmm(bias.mT, weight.mT, x.mT).mT.contiguous()
    return torch.baddbmm(bias, x, weight)


class StackedLinear(nn.Module):
    """`nets` linear layers per run, from [copy, batch, inputs] to [copy, batch, outputs].

    Copies are in the order [run, net]. Each starts as a `torch.nn.Linear` would.
    """

    def __init__(self, inputs: int, outputs: int, generators: Generators, nets: int = 1) -> None:
        super().__init__()

        def drawn(rows: int) -> nn.Parameter:
            bound = inputs**-0.5
            blocks = [random.uniform(-bound, bound, (nets, rows, outputs)) for random in generators]
            return nn.Parameter(torch.from_numpy(np.concatenate(blocks, dtype=np.float32)))

        self.weight = drawn(inputs)  # [copy, inputs, outputs]
        self.bias = drawn(1)  # [copy, 1, outputs]

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


class StackedMlp(nn.Module):
    """Hidden layers, from [copy, batch, sizes[0]] to [copy, batch, sizes[-1]]."""

    def __init__(
        self,
        sizes: Sequence[int],
        generators: Generators,
        nets: int = 1,
        activation: Activation = "relu",
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.layer_norm = sizes[-1], layer_norm
        self.layers = nn.ModuleList(
            StackedLinear(*pair, generators, nets) for pair in pairwise(sizes)
        )
        self.activation = activation

    def forward(self, x: Tensor, first: int = 0, last: int | None = None) -> Tensor:
        """Through the layers from `first` up to `last`."""
        activate = ACTIVATIONS[self.activation]
        for layer in islice(self.layers, first, last):
            x = layer(x)
            if self.layer_norm:
                ones = x.new_ones(x.shape[2])  # a CPU is faster with weights than without
                x = nn.functional.layer_norm(x, ones.shape, ones, torch.zeros_like(ones))
            x = activate(x)
        return x

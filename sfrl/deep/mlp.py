"""Many small perceptrons as one set of stacked weights, with their gradient and optimiser.

At these sizes, autograd's and `torch.optim`'s bookkeeping costs more than the arithmetic. So all
weights share one flat tensor, the backward pass is written out, and Adam is a single kernel.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from sfrl.deep.settings import Activation


def _tanh(x: Tensor) -> Tensor:
    # 2σ(2x) − 1 is tanh, and on a CPU less than half its cost.
    return x.add_(x).sigmoid_().mul_(2).sub_(1)


def _relu_backward(gradient: Tensor, output: Tensor) -> Tensor:
    result: Tensor = torch.ops.aten.threshold_backward.default(gradient, output, 0)
    return result


ACTIVATIONS = {
    "relu": (torch.relu_, _relu_backward),
    "tanh": (_tanh, torch.ops.aten.tanh_backward.default),
}


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))


class StackedMlp:
    """`runs` × `nets` independent perceptrons. Tensors carry both as one leading `copy` axis."""

    def __init__(
        self,
        runs: int,
        nets: int,
        sizes: Sequence[int],
        activation: Activation,
        device: torch.device,
    ) -> None:
        self.runs, self.nets, self.sizes, self.activation = runs, nets, sizes, activation
        self._activate, self._activation_backward = ACTIVATIONS[activation]
        self.flat = torch.zeros(runs * nets * parameter_count(sizes), device=device)
        shapes = [(runs * nets, rows, out) for n, out in pairwise(sizes) for rows in (n, 1)]
        blocks = self.flat.split([math.prod(shape) for shape in shapes])
        views = [block.view(shape) for block, shape in zip(blocks, shapes, strict=True)]
        self.weights = views[0::2]  # per layer [copy, in, out]
        self.biases = views[1::2]  # per layer [copy, 1, out]

    def zeros_like(self) -> "StackedMlp":
        return StackedMlp(self.runs, self.nets, self.sizes, self.activation, self.flat.device)

    def tensors(self) -> dict[str, Tensor]:
        """Views [run, net, in or 1, out] by name."""
        return {
            f"{kind}{layer}": tensor.unflatten(0, (self.runs, self.nets))
            for kind, tensors in (("weight", self.weights), ("bias", self.biases))
            for layer, tensor in enumerate(tensors)
        }

    def initialise(self, generators: Sequence[np.random.Generator]) -> None:
        """Draw as `torch.nn.Linear` does, from one generator per run."""
        for weight, bias in zip(self.weights, self.biases, strict=True):
            bound = weight.shape[1] ** -0.5
            for tensor in (weight, bias):
                for block, random in zip(tensor.split(self.nets), generators, strict=True):
                    block.copy_(torch.from_numpy(random.uniform(-bound, bound, block.shape)))

    def forward(self, x: Tensor) -> list[Tensor]:
        """The input [copy, batch, in], each hidden layer, and last the output [copy, batch, out]."""
        layers = [x]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                self._activate(layers[-1])
            layers.append(torch.baddbmm(bias, layers[-1], weight))
        return layers

    def backward(self, layers: list[Tensor], gradient: Tensor, into: "StackedMlp") -> None:
        """Carry the output's `gradient` back through `forward`'s layers to every weight's."""
        for index in reversed(range(len(self.weights))):
            torch.bmm(layers[index].mT, gradient, out=into.weights[index])
            torch.sum(gradient, 1, keepdim=True, out=into.biases[index])
            if index > 0:
                gradient = gradient.bmm(self.weights[index].mT)
                gradient = self._activation_backward(gradient, layers[index])


class Adam:
    """`torch.optim.Adam` at its defaults. It is elementwise, so runs stay independent."""

    def __init__(self, mlp: StackedMlp) -> None:
        self._mlp = mlp
        self.gradient, self.mean, self.square = (mlp.zeros_like() for _ in range(3))
        self.count = torch.zeros((), device=mlp.flat.device)

    def step(self, layers: list[Tensor], gradient: Tensor, lr: Tensor) -> None:
        """Descend, given a forward pass and its output's gradient. `lr` is a scalar tensor."""
        self._mlp.backward(layers, gradient, self.gradient)
        self.count.add_(1)
        torch._fused_adam_(
            *([mlp.flat] for mlp in (self._mlp, self.gradient, self.mean, self.square)),
            [],
            [self.count],
            lr=lr,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

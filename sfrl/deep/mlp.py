"""Many small perceptrons as one set of stacked weights, with their gradient and optimiser.

At these sizes, autograd's and `torch.optim`'s bookkeeping costs more than the arithmetic. So all
weights share one flat tensor, the backward pass is written out, and Adam is a single call.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from sfrl.deep.settings import Activation

ACTIVATION_BACKWARD: dict[Activation, Callable[[Tensor, Tensor], Tensor]] = {
    "relu": partial(torch.ops.aten.threshold_backward.default, threshold=0),
    "tanh": torch.ops.aten.tanh_backward.default,
}
"""From the gradient at an activation's output, and that output, to the gradient at its input."""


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
        self._activation_backward = ACTIVATION_BACKWARD[activation]
        self._minus_one = torch.tensor(-1.0, device=device)  # a number is converted on every use
        self.flat = torch.zeros(runs * nets * parameter_count(sizes), device=device)
        shapes = [(runs * nets, rows, out) for n, out in pairwise(sizes) for rows in (n, 1)]
        blocks = self.flat.split([math.prod(shape) for shape in shapes])
        views = [block.view(shape) for block, shape in zip(blocks, shapes, strict=True)]
        self.weights = views[0::2]  # per layer [copy, in, out]
        self.biases = views[1::2]  # per layer [copy, 1, out]
        self._transposed = [weight.mT for weight in self.weights]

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
        """The input [copy, batch, in], each hidden layer, and the output [copy, batch, out]."""
        layers = [x]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            layers.append(self._hidden_layer(bias, layers[-1], weight))
        return [*layers, torch.baddbmm(self.biases[-1], layers[-1], self.weights[-1])]

    def backward(self, layers: list[Tensor], gradient: Tensor, into: "StackedMlp") -> None:
        """Carry the output's `gradient` back through `forward`'s layers to every weight's."""
        for index in reversed(range(len(self.weights))):
            torch.bmm(layers[index].mT, gradient, out=into.weights[index])
            torch.sum(gradient, 1, keepdim=True, out=into.biases[index])
            if index > 0:
                gradient = gradient.bmm(self._transposed[index])
                gradient = self._activation_backward(gradient, layers[index])

    def _hidden_layer(self, bias: Tensor, x: Tensor, weight: Tensor) -> Tensor:
        if self.activation == "relu":
            return torch.baddbmm(bias, x, weight).relu_()
        # tanh(z) = 2σ(2z) − 1, which on a CPU costs a third as much.
        sigmoid = torch.baddbmm(bias, x, weight, beta=2, alpha=2).sigmoid_()
        return torch.add(self._minus_one, sigmoid, alpha=2, out=sigmoid)


class Adam:
    """`torch.optim.Adam` at its defaults. It is elementwise, so runs stay independent."""

    def __init__(self, mlp: StackedMlp, terms: int) -> None:
        """The loss is a mean of `terms` squared errors."""
        self._mlp = mlp
        # Its gradient is the errors' times 2 / terms. To Adam, that factor is only a change of ε.
        self._epsilon = 1e-8 * terms / 2
        self.gradient, self.mean, self.square = (mlp.zeros_like() for _ in range(3))
        self.count = torch.zeros((), device=mlp.flat.device)
        # Layer by layer, each CPU thread gets the copies that its matrix products left in cache.
        self._tensors = [x.weights + x.biases for x in (mlp, self.gradient, self.mean, self.square)]

    def step(self, layers: list[Tensor], error: Tensor, lr: Tensor) -> None:
        """Descend, given a forward pass and its output's error. `lr` is a scalar tensor."""
        self._mlp.backward(layers, error, self.gradient)
        self.count.add_(1)
        weights, gradients, means, squares = self._tensors
        torch._fused_adam_(
            weights,
            gradients,
            means,
            squares,
            [],
            [self.count] * len(weights),
            lr=lr,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=self._epsilon,
            amsgrad=False,
            maximize=False,
        )

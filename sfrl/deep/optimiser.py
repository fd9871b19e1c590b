"""Adam, through torch.optim's functional form.

Constructing any `torch.optim.Optimizer` imports torch's compiler. That takes over a second, and
brings in Triton, which crashes a process that has loaded MuJoCo's OSMesa renderer.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    """It is elementwise, so runs stay independent."""

    def __init__(self, module: nn.Module, epsilon: float = 1e-8) -> None:
        self._epsilon = epsilon
        self._weights = {name: x for name, x in module.named_parameters() if x.requires_grad}
        self._moments = [
            (x, torch.zeros_like(x), torch.zeros_like(x), x.new_zeros(()))
            for x in self._weights.values()
        ]

    def step(self, lr: Tensor) -> None:
        """Descend along the weights' gradients, and clear them. `lr` is a scalar."""
        used = (own for own in self._moments if own[0].grad is not None)
        weights, means, squares, counts = map(list, zip(*used, strict=True))
        with torch.no_grad():
            adam(
                weights,
                [weight.grad for weight in weights],
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=lr,
                weight_decay=0.0,
                eps=self._epsilon,
                maximize=False,
            )
        for weight in weights:
            weight.grad = None

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{kind}/{name}": tensor
            for name, (_, *own) in zip(self._weights, self._moments, strict=True)
            for kind, tensor in zip(("mean", "square", "count"), own, strict=True)
        }

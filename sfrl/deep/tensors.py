"""Named tensors to and from checkpoint state."""

import torch
from torch import Tensor

from sfrl.core.state import State


def to_state(tensors: dict[str, Tensor]) -> State:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def fill(tensors: dict[str, Tensor], state: State) -> None:
    """Copy in place, since a captured graph holds on to these tensors."""
    for name, tensor in tensors.items():
        tensor.copy_(torch.from_numpy(state[name]))


def mean_and_scale(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Each run's statistics [run, 1, width] of [run, sample, width]. A constant's scale is 1."""
    deviation, mean = torch.std_mean(samples, dim=1, correction=0, keepdim=True)
    return mean, torch.where(deviation > 1e-5 * mean.abs(), deviation, 1.0)

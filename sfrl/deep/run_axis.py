"""Operations on tensors whose first axis is the run, which keep the runs apart."""

import torch
from torch import Tensor


def assign(tensor: Tensor, values: Tensor, runs: Tensor) -> None:
    """Overwrite the part of `tensor` [run × copies, ...] that belongs to `runs` [run], a mask."""
    chosen = runs.repeat_interleave(len(tensor) // len(runs)).view(-1, *[1] * (tensor.ndim - 1))
    tensor.copy_(values.where(chosen, tensor))


def mean_and_scale(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Each run's statistics [run, 1, width] of [run, sample, width]. A constant's scale is 1."""
    deviation, mean = torch.std_mean(samples, dim=1, correction=0, keepdim=True)
    return mean, torch.where(deviation > 1e-5 * mean.abs(), deviation, 1.0)

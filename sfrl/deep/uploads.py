"""Sending values to a device without waiting for it."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array

ALIGNMENT = 256
"""As torch's own tensors have, so that the same kernels are chosen."""


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """From the host, without waiting for the device. `tensor` may be changed at once."""
    if device.type == "cpu":
        return tensor
    # torch keeps pinned buffers, and reuses each once the copy from it is done.
    return tensor.pin_memory().to(device, non_blocking=True)


class Parcel:
    """Many arrays in one transfer. While their types and shapes stay, so do the tensors."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._layout: list[tuple[np.dtype[np.generic], tuple[int, ...]]] = []

    def send(self, arrays: Sequence[Array]) -> list[Tensor]:
        """The arrays on the device. It does not wait, and they may be changed at once."""
        if (layout := [(x.dtype, x.shape) for x in arrays]) != self._layout:
            self._layout = layout
            self._allocate(arrays)
        for place, x in zip(self._places, arrays, strict=True):
            place[...] = x
        self._there.copy_(self._host.pin_memory(), non_blocking=True)
        return self._tensors

    def _allocate(self, arrays: Sequence[Array]) -> None:
        *starts, total = accumulate((x.nbytes + -x.nbytes % ALIGNMENT for x in arrays), initial=0)
        self._host = torch.empty(total, dtype=torch.uint8)
        self._there = torch.empty_like(self._host, device=self._device)
        spans = [
            (slice(start, start + x.nbytes), x) for start, x in zip(starts, arrays, strict=True)
        ]
        self._places = [self._host.numpy()[at].view(x.dtype).reshape(x.shape) for at, x in spans]
        self._tensors = [
            self._there[at].view(getattr(torch, x.dtype.name)).view(x.shape) for at, x in spans
        ]

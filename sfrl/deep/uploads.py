"""Sending values to a device without waiting for it."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array

ALIGNMENT = 16


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """From the host, without waiting for the device. `tensor` may be changed at once."""
    if device.type == "cpu":
        return tensor
    # torch keeps pinned buffers, and reuses each once the copy from it is done.
    return tensor.pin_memory().to(device, non_blocking=True)


def upload_together(arrays: Mapping[str, Array], device: torch.device) -> dict[str, Tensor]:
    """The arrays on `device`, as views of one buffer. It does not wait for the device."""
    sizes = (x.nbytes + -x.nbytes % ALIGNMENT for x in arrays.values())
    *starts, total = accumulate(sizes, initial=0)
    host, places = np.empty(total, np.uint8), {}
    for (name, x), start in zip(arrays.items(), starts, strict=True):
        span = slice(start, start + x.nbytes)
        host[span].view(x.dtype).reshape(x.shape)[...] = x
        places[name] = span, getattr(torch, x.dtype.name), x.shape
    there = upload(torch.from_numpy(host), device)
    return {
        name: there[span].view(kind).view(shape) for name, (span, kind, shape) in places.items()
    }

"""Named tensors to and from checkpoint state."""

import torch
from torch import Tensor, nn

from sfrl.core.errors import SfrlError
from sfrl.core.state import State


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Its parameters and all its buffers. They share memory with the module."""
    named = dict(module.named_parameters()) | dict(module.named_buffers())
    return {name: tensor.detach() for name, tensor in named.items()}


def to_state(tensors: dict[str, Tensor]) -> State:
    """Copies, which further training leaves as they are."""
    return {name: tensor.to("cpu", copy=True).numpy() for name, tensor in tensors.items()}


def fill(tensors: dict[str, Tensor], state: State) -> None:
    """Copy in place, since a captured graph holds on to these tensors."""
    for name in sorted(tensors.keys() | state.keys()):
        saved, now = (list(x[name].shape) if name in x else "absent" for x in (state, tensors))
        if saved != now:
            raise SfrlError(
                f"the network has changed since it was saved: {name} was {saved} and is now {now}"
            )
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(state[name]))

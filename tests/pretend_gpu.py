"""A stand-in for a GPU: its tensors hold values, but keep CUDA's rules about devices.

They call their device `meta`, the only other one that a CPU build of torch knows.
"""

from collections import Counter
from contextlib import nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
DEVICE = "meta"
TRANSFERS = (aten._to_copy.default, aten.copy_.default, aten._local_scalar_dense.default)


class OnDevice(torch.Tensor):
    """NumPy cannot read one."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise RuntimeError("used outside the PretendGpu that it belongs to")


class PretendGpu(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        there = [x for x in tensors if isinstance(x, OnDevice)]
        ends_there = kwargs["device"].type == DEVICE if kwargs.get("device") else bool(there)
        if operator is aten.copy_.default or operator is aten._local_scalar_dense.default:
            ends_there = operator is aten.copy_.default and isinstance(args[0], OnDevice)
        if not there and not ends_there:
            return operator(*args, **kwargs)

        with self:  # in inference mode, `to` and its like arrive whole
            if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                return result

        on_host = [x for x in tensors if not isinstance(x, OnDevice)]
        if operator in TRANSFERS and (on_host or not ends_there):
            self.counts["uploads" if ends_there else "reads"] += 1
        elif any(x.ndim for x in on_host) and operator is not aten.empty_like.default:
            raise RuntimeError(f"{operator} got tensors on two devices")
        elif not operator.is_view:
            self.counts["kernels"] += 1

        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        held_args, held_kwargs = tree_map_only(OnDevice, lambda x: x.held, (args, kwargs))
        result = operator(*held_args, **held_kwargs)
        if operator._schema.is_mutable and result is held_args[0]:
            return args[0]
        # A view is an inference tensor only if its base is.
        ordinary = operator.is_view and not args[0].is_inference()
        with torch.inference_mode(False) if ordinary else nullcontext():
            return tree_map_only(torch.Tensor, OnDevice, result) if ends_there else result

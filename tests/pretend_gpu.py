"""A stand-in for a GPU: its tensors hold values, but keep CUDA's rules about devices and graphs.

They call their device `meta`, the only other one that a CPU build of torch knows. It sees no real
kernel or stream.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from sfrl.deep import devices

aten = torch.ops.aten
DEVICE = "meta"
COPIES = (aten._to_copy.default, aten.copy_.default)
PINNING = (aten.pin_memory.default, aten._pin_memory.default)
JIT_KERNELS = getattr(torch.backends, "python_native", None)  # from torch 2.13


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

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise RuntimeError("used outside the PretendGpu that it belongs to")


TENSORS, SEQUENCES = {torch.Tensor, torch.nn.Parameter, OnDevice}, {list, tuple}
"""Asked by type, since `isinstance` would take a third of the time."""


class PretendGpu(TorchDispatchMode):
    """Inside it, `device=cuda` is this device. It counts kernels, uploads, reads and syncs."""

    def __init__(self, free_memory=2**40):
        super().__init__()
        self.counts, self.free_memory = Counter(), free_memory
        self.queued = 0
        """The kernels launched since the host last waited."""
        self._recording, self._in_flight = None, []

    def __enter__(self):
        stream = SimpleNamespace(wait_stream=lambda other: None)
        cuda = {
            **dict.fromkeys(("Stream", "current_stream"), lambda *_: stream),
            **dict.fromkeys(("stream", "device"), nullcontext),
            "CUDAGraph": partial(Graph, self),
            "graph": self._capture,
            "device_count": lambda: 1,
            "mem_get_info": lambda device: (self.free_memory, 2**40),
        }
        makers = {name: _moved_after(getattr(torch, name)) for name in ("tensor", "as_tensor")}
        self._patches = ExitStack()
        for module, names in (
            (torch.cuda, cuda),
            (torch, makers),
            (devices, {"_working_gpu": lambda index: torch.device(DEVICE)}),
        ):
            self._patches.enter_context(patch.multiple(module, **names))
        if JIT_KERNELS:
            JIT_KERNELS.triton.enable()  # as in a new process
        return super().__enter__()

    def __exit__(self, *error):
        self._patches.close()
        return super().__exit__(*error)

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if operator in PINNING or kwargs.pop("pin_memory", False):
            pinned = args[0].clone() if operator in PINNING else operator(*args, **kwargs)
            pinned.untyped_storage().pinned = True
            return pinned
        if operator is aten.is_pinned.default:
            return _is_pinned(args[0])
        tensors = _tensors((*args, *kwargs.values()))
        on_host = [x for x in tensors if type(x) is not OnDevice]
        starts_there, target = len(on_host) < len(tensors), kwargs.get("device")
        ends_there = target.type == DEVICE if target else starts_there
        if operator is aten.copy_.default:
            ends_there = isinstance(args[0], OnDevice)
        if not starts_there and not ends_there:
            return operator(*args, **kwargs)

        if _is_composite(operator):  # in inference mode, `to` and its like arrive whole
            super().__enter__()
            try:
                return operator.decompose(*args, **kwargs)
            finally:
                super().__exit__(None, None, None)

        if operator in COPIES and (on_host or not ends_there):
            at_once = kwargs.get("non_blocking") or (len(args) > 2 and args[2])
            self._transfer(on_host[0] if ends_there else None, at_once)
        elif _is_work(operator):
            self._launch(operator, args, kwargs, on_host)

        if target:
            kwargs["device"] = torch.device("cpu")
        held_args = _mapped(self._values, args)
        held_kwargs = dict(zip(kwargs, _mapped(self._values, kwargs.values()), strict=True))
        if self._recording and _is_work(operator):
            result = self._recording.record(operator, held_args, held_kwargs)
        else:
            result = operator(*held_args, **held_kwargs)
        if held_args and result is held_args[0] and operator._schema.is_mutable:
            return args[0]
        if not ends_there:
            return result
        # A view is an inference tensor only if its base is.
        ordinary = operator.is_view and torch.is_inference_mode_enabled()
        with torch.inference_mode(args[0].is_inference()) if ordinary else nullcontext():
            return _mapped(OnDevice, [result])[0]

    def _values(self, tensor):
        """A graph keeps the value that a scalar on the host had at its capture."""
        if type(tensor) is OnDevice:
            return tensor.held
        return tensor.clone() if self._recording else tensor

    def _transfer(self, uploaded, non_blocking):
        """Only an upload from pinned memory leaves the host free to go on."""
        if self._recording:
            raise RuntimeError("a graph cannot hold a copy to or from the host")
        self.counts["reads" if uploaded is None else "uploads"] += 1
        if uploaded is not None and non_blocking and _is_pinned(uploaded):
            self._in_flight.append((uploaded, uploaded.numpy().tobytes()))
        else:
            self._sync()

    def _sync(self):
        if any(source.numpy().tobytes() != sent for source, sent in self._in_flight):
            raise RuntimeError("a pinned buffer was changed before its upload had to be done")
        self.counts["syncs"] += 1
        self.queued, self._in_flight = 0, []

    def _launch(self, operator, args, kwargs, on_host):
        written = _written(operator, args, kwargs) if on_host else ()
        if any(x.ndim for x in on_host) or any(x.is_cpu for x in written):
            raise RuntimeError(f"{operator} got tensors on two devices")
        is_outer_product = operator is aten.bmm.default and args[0].shape[2] == 1
        if is_outer_product and JIT_KERNELS and not JIT_KERNELS.is_dsl_disabled("triton"):
            raise RuntimeError("a bmm with an inner size of 1 needs Triton and a C compiler")
        if _steers_the_host(operator, args):
            self._transfer(None, False)
        elif self._recording:
            self._recording.kernels += _kernels(operator)
        else:
            self.run(_kernels(operator))

    def run(self, kernels):
        self.counts["kernels"] += kernels
        self.queued += kernels

    @contextmanager
    def _capture(self, graph, stream):
        """A capture runs nothing, so whatever this one changes is put back."""
        self._recording = graph
        with torch.random.fork_rng([]):
            try:
                yield
            finally:
                self._recording = None
        with _disable_current_modes(), torch.no_grad():
            for tensor, before in reversed(graph.overwritten):
                tensor.copy_(before)


class Graph:
    """Runs the same operators on the same memory, with the Python numbers that they had then."""

    def __init__(self, gpu):
        self._gpu, self._calls, self.overwritten, self.kernels = gpu, [], [], 0

    def record(self, operator, args, kwargs):
        self.overwritten += [(x, x.clone()) for x in _written(operator, args, kwargs)]
        result = operator(*args, **kwargs)
        outputs = [] if operator._schema.is_mutable else _tensors([result])
        self._calls.append((partial(operator, *args, **kwargs), outputs))
        return result

    def replay(self):
        self._gpu.counts["graph launches"] += 1
        self._gpu.run(self.kernels)
        with _disable_current_modes(), torch.no_grad():
            for call, outputs in self._calls:
                for output, new in zip(outputs, _tensors([call()]), strict=False):
                    output.copy_(new)


def _moved_after(make):
    """`torch.tensor(..., device=)` passes dispatch modes by."""
    return lambda *args, device=None, **kwargs: make(*args, **kwargs).to(device)


def _is_pinned(tensor):
    return hasattr(tensor.untyped_storage(), "pinned")


@cache
def _is_composite(operator):
    return operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)


@cache
def _is_work(operator):
    name = operator.overloadpacket.__name__
    return not (operator.is_view or name == "_unsafe_view" or "empty" in name)


def _kernels(operator):
    return 2 if operator is aten.baddbmm.default else 1  # it first copies the bias


def _steers_the_host(operator, args):
    """Its result, or that result's shape, depends on values."""
    if operator is aten.index.Tensor:
        return any(index.dtype == torch.bool for index in _tensors(args[1]))
    tags = operator.tags
    return torch.Tag.data_dependent_output in tags or torch.Tag.dynamic_output_shape in tags


def _written(operator, args, kwargs):
    if not operator._schema.is_mutable:
        return []
    formal = operator._schema.arguments
    given = dict(zip((x.name for x in formal), args, strict=False)) | kwargs
    return _tensors([given.get(x.name) for x in formal if x.is_write])


def _tensors(values):
    found = []
    for value in values:
        if type(value) in TENSORS:
            found.append(value)
        elif type(value) in SEQUENCES:
            found += _tensors(value)
    return found


def _mapped(function, values):
    mapped = list(values)
    for place, value in enumerate(mapped):
        if type(value) in TENSORS:
            mapped[place] = function(value)
        elif type(value) in SEQUENCES:
            mapped[place] = type(value)(_mapped(function, value))
    return mapped

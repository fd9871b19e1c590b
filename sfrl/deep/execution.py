"""The ways to run the same function of tensors."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Generic, TypeVar

import torch
from torch import Tensor

from sfrl.core.errors import SfrlError
from sfrl.deep.cpu_graph import CpuGraph
from sfrl.deep.devices import use_built_kernels
from sfrl.deep.settings import Execution
from sfrl.deep.uploads import upload

Result = TypeVar("Result")


def check_execution(execution: Execution, device: torch.device) -> None:
    if execution == "cuda_graph" and device.type == "cpu":
        raise SfrlError(f"execution=cuda_graph needs a CUDA device, and this is {device}")
    if execution == "cpu_graph" and device.type != "cpu":
        raise SfrlError(f"execution=cpu_graph needs device=cpu, and this is {device}")
    if execution == "compile" and (need := _lacking_to_compile(device)):
        raise SfrlError(f"execution=compile needs {need}. Or use execution=auto, which does not.")


def _lacking_to_compile(device: torch.device) -> str | None:
    """The compilers are those that torch and Triton look for."""
    if device.type == "cpu":
        variable, usual = "CXX", [{"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++")]
    else:
        variable, usual = "CC", ["gcc", "clang"]
    compilers = [os.environ[variable]] if variable in os.environ else usual
    if not any(map(shutil.which, compilers)):
        return f"a compiler: install {compilers[0]}, or name another in {variable}"
    if not find_spec("triton"):
        return None if device.type == "cpu" else "Triton on a GPU: install triton"
    if os.environ.get("MUJOCO_GL", "").lower() == "osmesa":
        return "Triton, which crashes beside MuJoCo's OSMesa: unset MUJOCO_GL, or set it to egl"
    return None


def resolve_execution(execution: Execution, device: torch.device, users_code: bool) -> Execution:
    """A graph runs no Python, so it would freeze a schedule or a counter in a user's code."""
    if execution != "auto":
        return execution
    if users_code:
        return "eager"
    return "cpu_graph" if device.type == "cpu" else "cuda_graph"


def compiled(function: Callable[..., Result], execution: Execution) -> Callable[..., Result]:
    """For a function without a backward pass or an optimiser's step, which torch cannot trace."""
    return torch.compile(function, dynamic=False) if execution == "compile" else function


def wrap(
    function: Callable[..., Result], execution: Execution, device: torch.device
) -> Callable[..., Result]:
    """`function` on `device`, taking its tensors from the CPU."""
    check_execution(execution, device)
    if device.type == "cpu":
        return CpuGraph(function) if execution == "cpu_graph" else function
    use_built_kernels()
    if execution == "cuda_graph":
        return _CudaGraph(function, device)
    return lambda *inputs: function(*(upload(x, device) for x in inputs))


class _CudaGraph(Generic[Result]):
    """Replays a captured CUDA graph. The next call overwrites the result."""

    WARM_UP_CALLS = 3

    def __init__(self, function: Callable[..., Result], device: torch.device) -> None:
        self._function, self._device = function, device
        self._stream = torch.cuda.Stream(device)
        self._graph = torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []
        self._calls = 0

    def __call__(self, *inputs: Tensor) -> Result:
        self._inputs = self._inputs or [torch.empty_like(x, device=self._device) for x in inputs]
        for static, x in zip(self._inputs, inputs, strict=True):
            static.copy_(x.pin_memory(), non_blocking=True)
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= self.WARM_UP_CALLS:
                # Capture needs earlier calls on a side stream. These are real, so none is undone.
                self._stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self._stream):
                    self._result = self._function(*self._inputs)
                torch.cuda.current_stream().wait_stream(self._stream)
                return self._result
            if self._calls == self.WARM_UP_CALLS + 1:
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._result = self._function(*self._inputs)
            self._graph.replay()
        return self._result

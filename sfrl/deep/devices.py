"""Choosing a device that works."""

import gc
import os
import warnings
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from sfrl.core import machine
from sfrl.core.errors import SfrlError

DEVICE_FILES = Path("/dev")
OLDER_BUILDS = "https://download.pytorch.org/whl/cu126"


def resolve_device(name: str) -> torch.device:
    """`auto` is a GPU wherever there is one, even one that does not work: that is refused."""
    with warnings.catch_warnings(action="ignore"):  # torch's would only repeat the refusal
        if name == "auto":
            name = "cuda" if _gpus() else "cpu"
        device = torch.device(name)
        if device.type == "cuda":
            if (device.index or 0) >= (found := _gpus()):
                raise SfrlError(
                    f"device={name}, but torch sees {found} CUDA GPUs. Try device=auto."
                )
            device = _working_gpu(device.index)
    if device.type != "cpu":
        use_built_kernels()
    return device


def use_built_kernels() -> None:
    """torch 2.13 gives a CUDA `bmm` with an inner size of 1 to Triton, which needs a compiler.

    One feature, one head or a batch of one makes such a product, also in a user's backward pass.
    """
    if native := getattr(torch.backends, "python_native", None):
        native.triton.disable()


def free_gpu_memory(device: torch.device) -> int:
    """Bytes, with those that an earlier job of this process has left in torch's cache."""
    gc.collect()
    with torch.cuda.device(device):
        torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def _gpus() -> int:
    """torch counts a GPU whose driver is too old, but not one whose driver is broken."""
    if (found := torch.cuda.device_count()) or not torch.backends.cuda.is_built():
        return found
    files = sum(os.access(x, os.R_OK | os.W_OK) for x in DEVICE_FILES.glob("nvidia[0-9]*"))
    # A scheduler names a GPU by its number or its UUID. Anything else hides them all.
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return files if first.startswith(("GPU-", "MIG-")) or first in map(str, range(files)) else 0


def _working_gpu(index: int | None) -> torch.device:
    try:
        device = torch.device("cuda", _own_gpu() if index is None else index)
        if machine.GPU_CLAIMS in os.environ:  # or calls that name no GPU would open the first
            torch.cuda.set_device(device)
        torch.ones(1, device=device).item()  # a card that is too old fails only at its first kernel
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise SfrlError(
            f"there is a GPU, but torch {torch.__version__} cannot use it: {reason}. "
            f"{_remedy(reason)} To do without the GPU, set device=cpu."
        ) from error
    return device


def _remedy(reason: str) -> str:
    if "out of memory" in reason or "busy or unavailable" in reason:
        return "Another process holds it: wait for that, or choose another GPU with device=cuda:N."
    return (
        "PyPI's torch needs NVIDIA's driver 580 or newer, and a Turing card or newer. For an older "
        f"driver or card, reinstall torch with `--index-url {OLDER_BUILDS}`, or build the image "
        f"with `--build-arg TORCH_INDEX={OLDER_BUILDS}`."
    )


def _own_gpu() -> int:
    """In a local sweep, the workers take the GPUs in turn."""
    if folder := os.environ.get(machine.GPU_CLAIMS):
        return _claim(folder)[0] % _gpus()
    return torch.cuda.current_device()


@cache
def _claim(folder: str) -> tuple[int, BaseFileLock]:
    """The lowest number that no other process holds. It is kept as long as the GPU's context is."""
    for number in count():
        lock = FileLock(Path(folder) / str(number), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        break
    return number, lock

"""The share of the machine that this process may use."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from sfrl.core.errors import SfrlError

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
GPU_CLAIMS = "SFRL_GPU_CLAIMS"
"""The variable by which a local sweep names the folder where its workers claim their GPUs."""


def threads() -> int:
    """OMP_NUM_THREADS, which launchers set to share cores out, or else every usable core."""
    # OpenMP reads a list as the threads of each nested level, and ignores what it cannot read.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost):
        return int(outermost)
    from joblib import cpu_count  # knows of affinity masks and container quotas

    return int(cpu_count())


def free_memory() -> int:
    """Bytes of main memory, or a container's or a Slurm job's limit where that is lower."""
    return min([psutil.virtual_memory().available, *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """Of this process's control group and of those above it, under cgroup v1 or v2."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        own, name = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
        files = (CGROUPS / controllers / group / name for group in (own, *own.parents))
        texts = (file.read_text().strip() for file in files if file.exists())
        yield from (int(text) for text in texts if text.isdigit())


def require_memory(needed: int, free: int, place: str, remedy: str) -> None:
    if needed > free:
        raise SfrlError(
            f"this needs about {needed / 1e9:,.1f} GB of {place} memory, and {free / 1e9:,.1f} GB "
            f"is free. Lower {remedy}."
        )

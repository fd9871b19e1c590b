"""The share of the machine that this process may use."""

import os
from pathlib import Path

import psutil

from sfrl.core.errors import SfrlError


def threads() -> int:
    """OMP_NUM_THREADS, which launchers set to share cores out, or else every usable core."""
    from joblib import cpu_count  # knows of affinity masks and container quotas

    return int(os.environ.get("OMP_NUM_THREADS") or cpu_count())


def free_memory() -> int:
    """Bytes of main memory, or a container's or a Slurm job's limit where that is lower."""
    groups, limits = Path("/proc/self/cgroup"), [psutil.virtual_memory().available]
    if groups.exists():
        own = Path(groups.read_text().splitlines()[-1].split(":")[-1].lstrip("/"))
        files = (Path("/sys/fs/cgroup", group, "memory.max") for group in (own, *own.parents))
        texts = (file.read_text().strip() for file in files if file.exists())
        limits += [int(text) for text in texts if text.isdigit()]
    return min(limits)


def require_memory(needed: int, free: int, place: str, remedy: str) -> None:
    if needed > free:
        raise SfrlError(
            f"this needs about {needed / 1e9:,.1f} GB of {place} memory, and {free / 1e9:,.1f} GB "
            f"is free. Lower {remedy}."
        )

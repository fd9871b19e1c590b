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
    """Bytes of main memory, or the container's limit where that is lower."""
    limit_file = Path("/sys/fs/cgroup/memory.max")
    limit = limit_file.read_text().strip() if limit_file.exists() else ""
    available = psutil.virtual_memory().available
    return min(available, int(limit)) if limit.isdigit() else available


def require_memory(needed: int, free: int, place: str, remedy: str) -> None:
    if needed > free:
        raise SfrlError(
            f"this needs about {needed / 1e9:,.1f} GB of {place} memory, and {free / 1e9:,.1f} GB "
            f"is free. Lower {remedy}."
        )

"""A lock that a killed process does not keep, on any file system."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, SoftFileLease

LEASE_SECONDS = 30.0
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def acquire(path: Path) -> AbstractContextManager[object]:
    """Raises `filelock.Timeout` where a live process holds the lock."""
    try:
        return FileLock(path, fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
    # Another node cannot see that the holder has died, only that it has stopped renewing.
    lease = SoftFileLease(path.with_name(f"{path.name}.lease"), lease_duration=LEASE_SECONDS)
    return lease.acquire(timeout=1.5 * LEASE_SECONDS)

import errno
import fcntl
import socket

import pytest

from sfrl import SfrlError
from sfrl.runs import lock
from sfrl.runs.folder import RunFolder


def test_without_flock_only_a_live_job_keeps_the_folder(tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "no flock here")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.5)
    folder, lease = RunFolder(tmp_path), tmp_path / ".lock.lease"
    with folder.locked():
        claim = lease.read_text()
        with pytest.raises(SfrlError, match="another process"), RunFolder(tmp_path).locked():
            pass
    assert socket.gethostname() in claim
    lease.write_text(claim.replace(socket.gethostname(), "other-node"))  # as a killed job leaves it
    with folder.locked():
        assert "other-node" not in lease.read_text()

"""Writing a file so that a crash leaves its old version or its new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from sfrl.core.errors import SfrlError

SCRATCH = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path to write. `path` stays whole until that is safely on disk."""
    # A folder of its own, so that the next write also clears what a killed one left.
    scratch = path.with_name(SCRATCH)
    scratch.mkdir(exist_ok=True)
    try:
        yield scratch / path.name
        with (scratch / path.name).open("rb+") as file:
            os.fsync(file.fileno())
        # safetensors makes its files private, which would lock colleagues out of a run.
        (scratch / path.name).chmod(scratch.stat().st_mode & 0o666)
        (scratch / path.name).replace(path)
    except (OSError, SafetensorError) as error:
        raise SfrlError(f"cannot write {path}: {error}. Any earlier version is whole.") from error
    finally:
        for leftover in scratch.iterdir():
            leftover.unlink()
        scratch.rmdir()

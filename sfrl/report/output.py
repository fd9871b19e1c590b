"""A report's folder, in which only files that an earlier report wrote are ever replaced."""

import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from sfrl.core.errors import SfrlError

RECORD = ".sfrl-report.sha256"
"""A line for each file of the last report. One that was edited since is the user's own."""


def figure_files(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    files = {}
    with rc_context({"pdf.fonttype": 42}):  # many journals refuse the default, Type 3
        for name, figure in figures.items():
            for suffix in ("png", "pdf"):
                figure.savefig(data := io.BytesIO(), format=suffix, dpi=110)
                files[f"{name}.{suffix}"] = data.getvalue()
    return files


def write_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """The last report's other files go, since they would not be true of this one."""
    if folder.is_file():
        raise SfrlError(f"--out {folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _earlier_files(folder)
    if taken := [name for name in files if os.path.lexists(folder / name) and name not in earlier]:
        raise SfrlError(
            f"{folder} holds {', '.join(taken[:5])}, which sfrl-report did not write or you have "
            "edited since. Nothing was changed: choose another --out."
        )
    for name in earlier:
        (folder / name).unlink()
    (folder / RECORD).write_bytes(b"".join(_line(name, data) for name, data in files.items()))
    for name, data in files.items():
        (folder / name).write_bytes(data)


def _earlier_files(folder: Path) -> list[str]:
    record = (folder / RECORD).read_bytes() if (folder / RECORD).exists() else b""
    named = [path for path in folder.iterdir() if b"  %s\n" % os.fsencode(path.name) in record]
    return [p.name for p in named if p.is_file() and _line(p.name, p.read_bytes()) in record]


def _line(name: str, data: bytes) -> bytes:
    return os.fsencode(f"{hashlib.sha256(data).hexdigest()}  {name}\n")

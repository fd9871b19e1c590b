"""A setting that lists tasks, in any of its forms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.tasks.files import SUFFIXES, read_tasks
from sfrl.tasks.lists import Tasks, parse_tasks

TaskList = Any
"""A list of tasks or a file's path, which `load_tasks` checks against the environment."""


def load_tasks(listed: TaskList, features: Sequence[str], key: str) -> Tasks:
    """The tasks of a list, of a file, or of one feature's name."""
    if isinstance(listed, str | Path) and listed not in features:
        if Path(listed).suffix.lower() not in SUFFIXES:
            raise SfrlError(
                f"{key}={listed} is not a list, a feature, or a file that ends in "
                + ", ".join(SUFFIXES)
            )
        return read_tasks(Path(listed).expanduser(), features)
    single = isinstance(listed, str | dict | float | int)
    return parse_tasks([listed] if single else [] if listed is None else listed, features, key)

"""Tasks that are keyword arguments of one environment, and so are known only by their rewards."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sfrl.core.errors import SfrlError
from sfrl.tasks.lists import Tasks, printable, refuse_too_many

FORM = (
    "a dict of keyword arguments, such as {goal: [1, 0]}, or {name: east, kwargs: {goal: [1, 0]}}"
)


def load_keyword_tasks(listed: Any, key: str) -> Tasks:
    """The tasks of a list, or of a JSON or YAML file that holds one."""
    if isinstance(listed, str | Path):
        listed = _read(Path(listed).expanduser(), key)
    if isinstance(listed, Mapping) or not isinstance(listed, Sequence | None):
        listed = [listed]
    listed = listed or []
    refuse_too_many(listed, key)
    parsed = [_parse(entry, f"{key}[{i}]") for i, entry in enumerate(listed)]
    return Tasks([name for name, _ in parsed], np.ones((len(parsed), 1)), [x for _, x in parsed])


def _read(path: Path, key: str) -> Any:
    if path.suffix.lower() not in (".json", ".yaml", ".yml"):
        raise SfrlError(f"{key}={path} is no .json or .yaml file. List tasks, each {FORM}.")
    try:
        return (json.loads if path.suffix.lower() == ".json" else yaml.safe_load)(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SfrlError(f"cannot read {path}: {error}") from None


def _parse(entry: Any, where: str) -> tuple[str, dict[str, Any]]:
    name = None
    if isinstance(entry, Mapping) and "kwargs" in entry and entry.keys() <= {"name", "kwargs"}:
        name, entry = entry.get("name"), entry["kwargs"]
    if not isinstance(entry, Mapping) or not all(isinstance(key, str) for key in entry):
        raise SfrlError(f"{where} is {entry!r}, but with env.features=task a task is {FORM}")
    try:  # as config.yaml will give them back
        kwargs = json.loads(json.dumps(dict(entry), default=lambda x: x.tolist(), allow_nan=False))
    except (AttributeError, TypeError, ValueError):
        raise SfrlError(
            f"{where} is {entry!r}. A run records its tasks, so give them as finite numbers, text, "
            "lists and dicts."
        ) from None
    described = " ".join(f"{key}={value}" for key, value in kwargs.items()) or "the defaults"
    return printable(name) or printable(described), kwargs

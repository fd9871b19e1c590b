"""A run's folder: the record of the run, whatever the logger."""

import json
import math
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from filelock import FileLock, Timeout

from sfrl.core.errors import SfrlError
from sfrl.evaluation.results import Row
from sfrl.runs.checkpoint import replacing
from sfrl.runs.config import Config, saved_config

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PACKAGES = {"sfrl", "torch", "numpy", "mujoco", "gymnasium", "numba", "hydra-core", "wandb"}


def plain(value: Any) -> Any:
    """As strict JSON holds it: lists for arrays, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def new_folder(parent: Path) -> Path:
    folder = parent / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    folder.mkdir(parents=True)
    return folder


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(plain(value), indent=1, ensure_ascii=False) + "\n")


def save_figures(folder: Path, figures: "dict[str, Figure]") -> list[Path]:
    folder.mkdir(exist_ok=True)
    for name, figure in figures.items():
        with replacing(folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=110)
    return [folder / f"{name}.png" for name in figures]


def _lines(rows: Sequence[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.metrics = self.path / "metrics.jsonl"
        self.summary = self.path / "summary.json"
        self.figures = self.path / "figures"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its process ends, however that happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise SfrlError(f"another process is already training in {self.path}") from None
        with lock:
            yield

    def read_config(self) -> Config | None:
        """None where no run has started."""
        if self.config.exists():
            with self._reading(self.config):
                return saved_config(yaml.safe_load(self.config.read_bytes()))
        if taken := [
            file for file in (self.checkpoint, self.metrics, self.summary) if file.exists()
        ]:
            raise SfrlError(f"{taken[0]} has no config.yaml beside it. Choose another run_dir.")
        return None

    def write_config(self, config: Config) -> None:
        tree = config.model_dump(mode="json")
        text = yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, default_flow_style=None)
        write_text(self.config, text)
        versions = {
            name: found.version
            for name in sorted(PACKAGES)
            for found in metadata.distributions(name=name)
        }
        write_json(self.path / "versions.json", {"python": platform.python_version()} | versions)

    def read_summary(self) -> dict[str, Any]:
        with self._reading(self.summary):
            summary: dict[str, Any] = json.loads(self.summary.read_bytes())
        return summary

    def read_rows(self) -> list[Row]:
        with self._reading(self.metrics):
            return [json.loads(line) for line in self.metrics.read_bytes().splitlines()]

    def reset_rows(self, rows: Sequence[Row]) -> None:
        write_text(self.metrics, _lines(rows))

    def append_rows(self, rows: Sequence[Row]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(_lines(rows))

    @staticmethod
    @contextmanager
    def _reading(path: Path) -> Iterator[None]:
        try:
            yield
        except (ValueError, yaml.YAMLError) as error:
            raise SfrlError(f"{path} is damaged, or is not sfrl's: {error}") from error

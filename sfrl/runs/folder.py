"""A run's folder: the record of the run, whatever the logger."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import Timeout

from sfrl.core.errors import SfrlError
from sfrl.evaluation.results import Row
from sfrl.runs import lock
from sfrl.runs.config import Config, saved_config
from sfrl.runs.outputs import write_json, write_text
from sfrl.runs.versions import versions
from sfrl.runs.whole_files import SCRATCH

ALWAYS_SAVED = {"experiment", "schedule_steps", "env", "agent", "tasks", "eval", "logger"}
"""A config.yaml without these is a user's own file, or was cut short."""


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
        self.versions = self.path / "versions.json"
        self.wandb = self.path / "wandb.json"
        self._lock = self.path / ".lock"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = lock.acquire(self._lock)
        except Timeout:
            raise SfrlError(f"another process is already training in {self.path}") from None
        except OSError as error:
            raise SfrlError(
                f"cannot train in {self.path}: {error}. Choose another run_dir."
            ) from error
        with held:
            yield

    def read_config(self) -> Config | None:
        """None where no run has started."""
        if self.config.exists():
            with self._reading(self.config):
                tree = yaml.safe_load(self.config.read_bytes())
                if not isinstance(tree, dict) or ALWAYS_SAVED - set(tree):
                    raise ValueError("it lacks settings that every run saves")
                return saved_config(tree)
        if taken := self._in_the_way():
            raise SfrlError(
                f"{taken[0]} would be overwritten, and is no part of a run: there is no "
                "config.yaml. Choose another run_dir."
            )
        return None

    def _in_the_way(self) -> list[Path]:
        """What exists already, of all that a run writes or clears."""
        files = [
            self.config,
            self.checkpoint,
            self.metrics,
            self.summary,
            self.versions,
            self.wandb,
        ]
        files += self.figures.glob("*.png") if self.figures.is_dir() else [self.figures]
        if self._lock.is_file() and self._lock.stat().st_size:  # ours is empty
            files.append(self._lock)
        for scratch in (self.path / SCRATCH, self.figures / SCRATCH):
            # A run that was killed at its first write leaves its lock and this much.
            left = self._lock.exists() and scratch.is_dir()
            files += set(scratch.iterdir()) - {scratch / self.config.name} if left else [scratch]
        return [file for file in files if os.path.lexists(file)]

    def write_config(self, config: Config) -> None:
        tree = config.model_dump(mode="json")
        text = yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, default_flow_style=None)
        write_text(self.config, text)
        write_json(self.versions, versions(config.env.module()))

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

"""The finished runs under some folders. One that cannot be used is named, and stops no other."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from sfrl.core.errors import SfrlError
from sfrl.evaluation.results import TITLES, Row
from sfrl.runs.config import Config
from sfrl.runs.folder import RunFolder

Notify = Callable[[str], None]


class Finished(NamedTuple):
    folder: Path
    config: Config
    summary: dict[str, Any]
    rows: list[Row]  # empty if they are damaged


class _Split(BaseModel):
    returns: list[float | None] = Field(default=[], alias="return")
    score: list[float | None] = []
    error: list[float | None] = []


class _Seed(BaseModel):
    seed: int
    diverged: bool
    train: _Split
    validation: _Split | None = None
    held_out: _Split | None = None
    adapted: _Split | None = None


class _Summary(BaseModel):
    steps: int
    tasks: dict[str, list[str]]
    runs: Annotated[list[_Seed], Field(min_length=1)]

    @model_validator(mode="after")
    def _require_a_task_for_each_value(self) -> Self:
        for run, split in product(self.runs, TITLES):
            lengths = [len(values) for _, values in getattr(run, split) or ()]
            if not set(lengths) <= {0, len(self.tasks.get(split, ()))}:
                raise ValueError(split)
        return self


class _Row(BaseModel):
    step: int
    seed: int


def find_runs(dirs: Sequence[Path], notify: Notify) -> Iterator[Finished]:
    for folder in _folders(dirs):
        try:
            config, summary = _read_results(folder)
        except (SfrlError, OSError) as error:
            notify(f"Left out {folder.path}: {_one_line(error)}")
            continue
        try:
            rows = _read_rows(folder, summary)
        except (SfrlError, OSError) as error:
            notify(f"Left out of the curves only, {folder.path}: {_one_line(error)}")
            rows = []
        if seeds := [run["seed"] for run in summary["runs"] if run["diverged"]]:
            notify(f"Counted as they stood when they diverged: seeds {seeds} of {folder.path}")
        yield Finished(folder.path, config, summary, rows)


def _folders(dirs: Sequence[Path]) -> list[RunFolder]:
    found: dict[Path, RunFolder] = {}
    for top in dirs:
        if not top.is_dir():
            raise SfrlError(f"{top} is not a folder")
        # By length first, so that a sweep's job 10 comes after its job 9.
        for path in sorted(_below(top), key=lambda p: (len(str(p)), p)):
            folder = RunFolder(path)
            files = (folder.config, folder.summary, folder.metrics, folder.versions)
            # One such file alone is an evaluation's, Hydra's or the user's own.
            if os.path.lexists(folder.checkpoint) or sum(map(os.path.lexists, files)) > 1:
                found.setdefault(path.resolve(), folder)
    return list(found.values())


def _below(top: Path) -> Iterator[Path]:
    """`top` and every folder under it, through links too, and each once."""
    seen: set[Path] = set()
    for name, inner, _ in os.walk(top, followlinks=True):
        if (real := Path(name).resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        inner.sort()
        yield Path(name)


def _read_results(folder: RunFolder) -> tuple[Config, dict[str, Any]]:
    if not folder.summary.exists():
        raise SfrlError("it has not finished")
    if not folder.config.exists() or not (config := folder.read_config()):
        raise SfrlError(f"{folder.config.name} is missing")
    summary = folder.read_summary()
    _require(_Summary, summary, folder.summary)
    if tuple(run["seed"] for run in summary["runs"]) != config.seeds:
        raise SfrlError(f"{folder.summary.name} and {folder.config.name} list different seeds")
    return config, summary


def _read_rows(folder: RunFolder, summary: dict[str, Any]) -> list[Row]:
    rows = folder.read_rows() if folder.metrics.exists() else []
    _require(list[_Row], rows, folder.metrics)
    if sum(row["step"] >= summary["steps"] for row in rows) < len(summary["runs"]):
        raise SfrlError(f"{folder.metrics.name} is missing or cut short")
    return rows


def _require(shape: Any, value: Any, file: Path) -> None:
    try:
        TypeAdapter(shape).validate_python(value)
    except ValidationError:
        raise SfrlError(f"{file.name} is damaged, or is not sfrl's") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())

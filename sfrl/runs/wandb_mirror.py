"""Mirrors a run's folder to Weights & Biases. Nothing that goes wrong here stops training."""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import wandb
from rich.console import Console

from sfrl.evaluation.results import Row, mean_row
from sfrl.runs.config import Config
from sfrl.runs.folder import RunFolder
from sfrl.runs.outputs import write_json

TIMEOUT_SECONDS = 15


class WandbMirror:
    """One W&B run per seed, in a group; under a sweep agent, its one run with the seeds' mean."""

    def __init__(self, config: Config, folder: RunFolder, console: Console) -> None:
        self._config, self._folder, self._console = config, folder, console
        self._in_sweep = "WANDB_SWEEP_ID" in os.environ
        self._file = folder.wandb
        # What a resumed process needs to join the same runs, and to send no row twice.
        self._saved: dict[str, Any] = {"id": None, "next_step": 0, "unfinished": []}
        self._runs: dict[int, wandb.Run] = {}
        self._next_steps: dict[int, int] = {}
        self._last_step = -1

    def start(self, rows: Sequence[Row]) -> None:
        """Open the runs, and send those of the earlier `rows` that they lack."""
        if self._file.exists():
            self._saved = json.loads(self._file.read_bytes())
        if self._in_sweep or not self._saved["id"]:
            self._saved["id"] = os.environ.get("WANDB_RUN_ID") or uuid.uuid4().hex[:12]
        # A killed process may not have flushed its offline log. Its rows are sent again instead.
        for name in self._saved["unfinished"]:
            if (log := self._folder.path / "wandb" / name).exists():
                log.rename(log.with_name(f"killed-{name}"))
        self._saved["unfinished"] = []
        write_json(self._file, self._saved)
        seeds = self._config.seeds[:1] if self._in_sweep else self._config.seeds
        with self._tolerating("is out of reach, so it logs offline for `wandb sync`"):
            for seed in seeds:
                self._open(seed, self._config.logger.mode)
        if len(self._runs) < len(seeds):
            self._runs = {}
            with self._tolerating("did not start"):
                wandb.teardown()  # or the attempt that failed keeps its run's id
                for seed in seeds:
                    self._open(seed, "offline")
        for _, same_step in groupby(rows, lambda row: row["step"]):
            self.log(list(same_step))

    def _open(self, seed: int, mode: Literal["online", "offline"] | None) -> None:
        config, logger = self._config, self._config.logger
        identity, name = self._saved["id"], f"{config.experiment}-{self._folder.path.name}"
        tree, group = config.model_dump(mode="json"), logger.group
        if config.runs > 1 and not self._in_sweep:
            group = group or f"{config.experiment}-{identity}"
            identity, name, tree["seed"] = f"{identity}-{seed}", f"{name}-seed{seed}", seed
        run = wandb.init(
            project=logger.project or os.environ.get("WANDB_PROJECT", "sfrl"),
            entity=logger.entity,
            id=identity,
            name=name,
            group=group,
            config=tree,
            dir=self._folder.path,
            mode=mode,
            resume="allow",
            reinit="create_new",
            settings=wandb.Settings(
                init_timeout=float(os.environ.get("WANDB_INIT_TIMEOUT", TIMEOUT_SECONDS)),
                login_timeout=TIMEOUT_SECONDS,
                finish_timeout=4 * TIMEOUT_SECONDS,
                console="off",
                quiet=True,
            ),
        )
        self._runs[seed] = run
        if run.offline:
            self._saved["unfinished"].append(Path(run.dir).parent.name)
            write_json(self._file, self._saved)
        # Online, the server knows best what has arrived.
        self._next_steps[seed] = self._saved["next_step"] if run.offline else run.step

    def log(self, rows: Sequence[Row]) -> None:
        """Send one step's rows."""
        step = rows[0]["step"]
        by_seed = {row["seed"]: row for row in rows}
        if self._in_sweep:
            by_seed = {self._config.seed: mean_row(rows)}
        for seed, row in by_seed.items():
            if seed in self._runs and step >= self._next_steps[seed]:
                values = {k: v for k, v in row.items() if "/" in k and v is not None}
                with self._tolerating("missed a row"):
                    self._runs[seed].log(values, step=step, commit=True)
        self._last_step = step

    def add_figures(self, paths: Sequence[Path]) -> None:
        for run in self._runs.values():
            with self._tolerating("missed the figures"):
                run.log({f"figures/{path.stem}": wandb.Image(str(path)) for path in paths})

    def finish(self, exit_code: int, preempted: bool) -> None:
        """A sweep requeues a trial that was `preempted`."""
        for run in self._runs.values():
            with self._tolerating("did not finish its upload"):
                if preempted:
                    run.mark_preempting()
                run.finish(exit_code)
        if self._runs:
            next_step = max(self._saved["next_step"], self._last_step + 1)
            write_json(self._file, self._saved | {"next_step": next_step, "unfinished": []})

    @contextmanager
    def _tolerating(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._console.print(f"W&B {consequence}: {error}", soft_wrap=True)

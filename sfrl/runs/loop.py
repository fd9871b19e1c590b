"""The training loop, the same for every agent: train, evaluate, record, checkpoint."""

import signal
import time
from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Console

from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row, as_metrics, mean_row
from sfrl.runs import checkpoint
from sfrl.runs.folder import RunFolder
from sfrl.runs.job import Job
from sfrl.runs.outputs import plain
from sfrl.runs.progress import ProgressDisplay
from sfrl.runs.signals import DeferredSignals

CHECKPOINT_SHARE = 0.02
"""Checkpoints are spaced to take at most this share of the time."""


class Loop:
    def __init__(self, job: Job, folder: RunFolder, record: dict[str, Any]) -> None:
        """`record` is that of the checkpoint that `job` continues, or empty."""
        self._job, self._folder = job, folder
        self.rows: list[Row] = record.get("rows", [])
        self.train_seconds: float = record.get("train_seconds", 0.0)
        self.checkpoint_seconds: float = record.get("checkpoint_seconds", 0.0)
        self._signals = DeferredSignals()
        self._next_checkpoint = time.perf_counter() + job.config.checkpoint_seconds
        self._outcomes: list[Outcome] = []

    def run(self, console: Console, on_rows: Callable[[Sequence[Row]], None]) -> list[Outcome]:
        """Train to the end, and return each run's last evaluation."""
        job, trainer = self._job, self._job.trainer
        self._folder.reset_rows(self.rows)  # rows after the checkpoint will be made again
        with self._signals, ProgressDisplay(console, *job.work()) as progress:
            while True:
                done, total = job.work()
                finished = done == total or bool(trainer.diverged.all())
                if self._row_is_due(finished):
                    rows = self._record_or_save()
                    try:
                        on_rows(rows)
                    except BaseException:  # a user's callback may raise, in order to stop
                        self._save()
                        raise
                    progress.show(done, _headline(mean_row(rows)))
                if finished:
                    break
                started = time.perf_counter()
                trainer.advance(min(self._next_mark(), job.steps))
                self.train_seconds += time.perf_counter() - started
                self._outcomes = []
                progress.show(job.work()[0])
                self._pause()
            outcomes = self._outcomes or self._evaluate()
            self._save()
        return outcomes

    @property
    def preempted(self) -> bool:
        """Whether a scheduler's signal, and not a user's Ctrl-C, ended `run`."""
        return self._signals.ended_by not in (None, signal.SIGINT)

    def _next_mark(self) -> int:
        every = self._job.config.eval.every or 1
        return (self.rows[-1]["step"] // every + 1) * every if self.rows else 0

    def _row_is_due(self, finished: bool) -> bool:
        step = self._job.trainer.step
        if not self.rows:
            # A library that grows without new transitions has only its last row at step 0.
            return finished or self._job.steps > 0
        return step >= self._next_mark() or (finished and step > self.rows[-1]["step"])

    def _evaluate(self) -> list[Outcome]:
        outcomes, due = [], self._job.evaluate()
        for _ in range(self._job.config.runs):
            self._pause()
            with self._signals.answered_at_once(self._pause):
                outcomes.append(next(due))
        return outcomes

    def _record_or_save(self) -> list[Row]:
        """A held-out task's environment is first made at the end, and may fail."""
        try:
            return self._record()
        except Exception:
            if self._job.trainer.step:
                self._save()
            raise

    def _record(self) -> list[Row]:
        job, step = self._job, self._job.trainer.step
        self._outcomes = self._evaluate()
        metrics = job.trainer.metrics()
        speed = {"speed/train_seconds": self.train_seconds}
        if step:
            speed["speed/transitions_per_second"] = step / self.train_seconds
        rows = [
            {"step": step, "seed": seed}
            | _with_objective(as_metrics(outcome.results))
            | {name: values[run] for name, values in metrics.items()}
            | speed
            for run, (seed, outcome) in enumerate(
                zip(job.config.seeds, self._outcomes, strict=True)
            )
        ]
        rows = [plain(row) for row in rows]
        self.rows += rows
        self._folder.append_rows(rows)
        return rows

    def _pause(self) -> None:
        """A point that training can continue from: save if it is time, and stop if asked to."""
        stopping = bool(self._signals.pending)
        if stopping or time.perf_counter() >= self._next_checkpoint:
            self._save()
        if stopping:
            self._signals.deliver(
                f"Stopped at step {self._job.trainer.step:,}. To continue, repeat the command "
                f"with run_dir={self._folder.path}"
            )

    def _save(self) -> None:
        config, started = self._job.config, time.perf_counter()
        record = {
            "config": config.model_dump(mode="json"),
            "spec": config.env.spec().to_json(),
            "fingerprint": config.env.fingerprint(),
            "step": self._job.trainer.step,
            "rows": self.rows,
            "train_seconds": self.train_seconds,
            "checkpoint_seconds": self.checkpoint_seconds,
        }
        state = self._job.state()
        checkpoint.save(self._folder.checkpoint, checkpoint.Checkpoint(record, state))
        now = time.perf_counter()
        self.checkpoint_seconds += now - started
        # Asking for 0 seconds lifts the bound on the share too.
        spacing = (now - started) / CHECKPOINT_SHARE if config.checkpoint_seconds else 0
        self._next_checkpoint = now + max(config.checkpoint_seconds, spacing)


def _with_objective(metrics: dict[str, float]) -> dict[str, float]:
    """Add what sweeps maximise: validation's score where it has one, and else its return."""
    value = metrics.get("validation/score_mean", metrics.get("validation/return_mean"))
    return metrics if value is None else metrics | {"validation/objective": value}


def _headline(row: dict[str, float | None]) -> dict[str, float]:
    """What the progress line shows: scores where there are any, else returns or errors."""
    for measure in ("score", "return", "error"):
        found = {split: row.get(f"{split}/{measure}_mean") for split in ("train", "held_out")}
        if shown := {f"{split} {measure}": x for split, x in found.items() if x is not None}:
            return shown
    return {}

"""A training run from config to finished folder: start, resume or extend it."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError
from rich.console import Console

from sfrl.core.errors import SfrlError
from sfrl.evaluation.results import Row
from sfrl.runs import checkpoint
from sfrl.runs.config import Config
from sfrl.runs.datasets import with_dataset
from sfrl.runs.folder import RunFolder
from sfrl.runs.inheritance import with_inherited
from sfrl.runs.job import Job, job_class
from sfrl.runs.library import with_grown_tasks
from sfrl.runs.loop import Loop
from sfrl.runs.outputs import plain, save_figures, write_json
from sfrl.runs.request import TrainRequest
from sfrl.runs.resolve import resolve
from sfrl.runs.resuming import kept_settings, resumed_config

Callback = Callable[[Row], object]


def train(
    request: TrainRequest, run_dir: str | Path, console: Console, callback: Callback | None = None
) -> dict[str, Any]:
    """Bring the run in `run_dir` to the `steps` that are asked for, and return its summary."""
    folder = RunFolder(run_dir)
    saved = folder.read_config()
    config = _settle(request, saved, folder)
    if saved and (line := kept_settings(request, config)):
        console.print(line, soft_wrap=True)
    with closing(job_class(config)(config)) as job:  # every check comes before anything is written
        summary = folder.read_summary() if folder.summary.exists() else None
        if summary and (summary["steps"] >= job.steps or _all_diverged(summary)):
            _require_not_past(job, saved, summary["steps"])
            console.print("This run has already finished, and stays as it is.")
        else:
            with folder.locked():
                if folder.read_config() != saved:
                    raise SfrlError(f"another process has just trained in {folder.path}")
                summary = _continue(
                    job, _start(job, saved, folder, console), folder, console, callback
                )
    _present(job, summary, folder, console)
    return summary


def _settle(request: TrainRequest, saved: Config | None, folder: RunFolder) -> Config:
    """The resolved config, which is all that the rest of the run sees of the request."""
    source = (request.values.get("library") or {}).get("source")
    if source and folder.path.resolve() == RunFolder(str(source)).path.resolve():
        raise SfrlError("a library grows in a new run_dir, so that its source stays as it is")
    try:
        if saved:
            return resumed_config(request, saved, folder)
        config = with_dataset(with_inherited(request.config(), request), None)
        config = resolve(with_grown_tasks(config, None))
        config.model_dump(mode="json")
    except PydanticSerializationError as error:
        raise SfrlError(
            f"a setting cannot be recorded in config.yaml ({error}). Give it as numbers, text, "
            "lists and dicts, or let your env= function pass it to the environment."
        ) from error
    return config


def _require_not_past(job: Job, saved: Config | None, step: int) -> None:
    if saved and job.steps < step:
        raise SfrlError(
            f"steps was {saved.steps} and is now {job.config.steps}, but the run has already "
            f"reached step {step:,}. Ask for at least that many, or choose another run_dir."
        )


def _start(job: Job, saved: Config | None, folder: RunFolder, console: Console) -> Loop:
    record: dict[str, Any] = {}
    state = None
    if folder.checkpoint.exists() or folder.summary.exists():
        record, state = checkpoint.load(folder.checkpoint)
        _require_not_past(job, saved, record["step"])
        console.print(f"Continuing from step {record['step']:,}.")
    steps, schedule = job.config.steps or 0, job.config.schedule_steps or 0
    if saved and steps < min(schedule, saved.steps or 0):
        console.print(f"Its schedules keep their length of {schedule:,} steps, so will not finish.")
    job.start(state)
    folder.summary.unlink(missing_ok=True)  # an extended run is unfinished again
    folder.write_config(job.config)
    return Loop(job, folder, record)


def _continue(
    job: Job, loop: Loop, folder: RunFolder, console: Console, callback: Callback | None
) -> dict[str, Any]:
    config, mirror = job.config, None
    console.print(f"Training {config.experiment} on {job.device} in {folder.path}", soft_wrap=True)
    if config.logger.kind == "wandb" or "WANDB_SWEEP_ID" in os.environ:
        from sfrl.runs.wandb_mirror import WandbMirror

        mirror = WandbMirror(config, folder, console)
        mirror.start(loop.rows)

    def on_rows(rows: Sequence[Row]) -> None:
        if mirror:
            mirror.log(rows)
        if callback:
            for row in rows:
                callback(dict(row))

    exit_code = 1
    try:
        outcomes = loop.run(console, on_rows)
        runs = zip(config.seeds, job.trainer.diverged, outcomes, strict=True)
        summary: dict[str, Any] = plain(
            {
                "steps": job.trainer.step,
                "device": job.device,
                "train_seconds": loop.train_seconds,
                "checkpoint_seconds": loop.checkpoint_seconds,
                "tasks": job.task_names(),
                "runs": [
                    {"seed": seed, "diverged": diverged, "notes": job.notes(run)} | outcome.results
                    for run, (seed, diverged, outcome) in enumerate(runs)
                ],
            }
        )
        figures = save_figures(folder.figures, job.figures(summary, loop.rows, outcomes[0]))
        write_json(folder.summary, summary)  # last, since it marks the run as finished
        if mirror:
            mirror.add_figures(figures)
        exit_code = int(_all_diverged(summary))
    finally:
        if mirror:
            mirror.finish(exit_code, loop.preempted)
    return summary


def _all_diverged(summary: dict[str, Any]) -> bool:
    return all(run["diverged"] for run in summary["runs"])


def _present(job: Job, summary: dict[str, Any], folder: RunFolder, console: Console) -> None:
    if _all_diverged(summary):
        raise SfrlError(
            f"training stopped at step {summary['steps']:,}. {job.divergence_message()}"
        )
    console.print()
    for table in job.tables(summary):
        console.print(table)
    if seeds := [run["seed"] for run in summary["runs"] if run["diverged"]]:
        console.print(f"Seeds {seeds} diverged and were frozen. {job.divergence_message()}")
    for note in dict.fromkeys(note for run in summary["runs"] for note in run.get("notes", ())):
        seeds = [run["seed"] for run in summary["runs"] if note in run["notes"]]
        console.print(
            f"Seeds {seeds}: " * (len(seeds) < len(summary["runs"])) + note, soft_wrap=True
        )
    held_out = job.splits["held_out"]
    if seen := len(held_out) - len(held_out.without(job.splits["train"])):
        console.print(f"{seen} of the held-out tasks were trained on too, so are no transfer.")
    console.print(
        f"Trained for {summary['train_seconds']:.1f} s. The summary, metrics, figures and "
        f"checkpoint are in {folder.path}",
        soft_wrap=True,
    )

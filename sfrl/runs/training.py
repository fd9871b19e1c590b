"""A training run from config to finished folder: start, resume or extend it."""

import os
from pathlib import Path
from typing import Any

from rich.console import Console

from sfrl.core.errors import SfrlError
from sfrl.runs import checkpoint
from sfrl.runs.config import Config
from sfrl.runs.folder import RunFolder, plain, save_figures, write_json
from sfrl.runs.job import Job, job_class
from sfrl.runs.library import with_grown_tasks
from sfrl.runs.loop import Loop
from sfrl.runs.resolve import resolve


def train(config: Config, run_dir: str | Path, console: Console) -> dict[str, Any]:
    """Bring the run in `run_dir` to `config.steps`, and return its summary."""
    folder, source = RunFolder(run_dir), config.library.source
    if source and folder.path.resolve() == RunFolder(source).path.resolve():
        raise SfrlError("a library grows in a new run_dir, so that its source stays as it is")
    saved = folder.read_config()
    config = resolve(with_grown_tasks(config, saved if folder.checkpoint.exists() else None), saved)
    job = job_class(config)(config)  # every check comes before anything is written
    with folder.locked():
        if saved := folder.read_config():
            _require_same_run(config, saved, folder)
        summary = folder.read_summary() if folder.summary.exists() else None
        if summary and (summary["steps"] >= job.steps or _all_diverged(summary)):
            console.print("This run has already finished, and stays as it is.")
        else:
            summary = _continue(job, folder, console)
    _present(job, summary, folder, console)
    return summary


def _require_same_run(config: Config, saved: Config, folder: RunFolder) -> None:
    ours, theirs = config.results_settings(), saved.results_settings()
    if ours["steps"] > theirs["steps"]:
        theirs["steps"] = ours["steps"]
    differences = [
        f"{key} was {theirs.get(key)} and is now {ours.get(key)}"
        for key in ours | theirs
        if ours.get(key) != theirs.get(key) and key != "experiment"
    ]
    if differences:
        raise SfrlError(
            f"{folder.path} holds a run with a different config: {'; '.join(differences[:5])}. "
            "Only `steps` may grow. Choose another run_dir."
        )


def _start(job: Job, folder: RunFolder, console: Console) -> Loop:
    record: dict[str, Any] = {}
    state = None
    if folder.checkpoint.exists() or folder.summary.exists():
        record, state = checkpoint.load(folder.checkpoint)
        console.print(f"Continuing from step {record['step']:,}.")
    job.start(state)
    folder.summary.unlink(missing_ok=True)  # an extended run is unfinished again
    folder.write_config(job.config)
    return Loop(job, folder, record)


def _continue(job: Job, folder: RunFolder, console: Console) -> dict[str, Any]:
    config, loop, mirror = job.config, _start(job, folder, console), None
    console.print(f"Training {config.experiment} in {folder.path}", soft_wrap=True)
    if config.logger.kind == "wandb" or "WANDB_SWEEP_ID" in os.environ:
        from sfrl.runs.wandb_mirror import WandbMirror

        mirror = WandbMirror(config, folder, console)
        mirror.start(loop.rows)
    exit_code = 1
    try:
        outcomes = loop.run(console, mirror.log if mirror else lambda rows: None)
        runs = zip(config.seeds, job.trainer.diverged, outcomes, strict=True)
        summary: dict[str, Any] = plain(
            {
                "steps": job.trainer.step,
                "train_seconds": loop.train_seconds,
                "checkpoint_seconds": loop.checkpoint_seconds,
                "tasks": job.task_names(),
                "runs": [{"seed": s, "diverged": d} | o.results for s, d, o in runs],
            }
        )
        figures = save_figures(folder.figures, job.figures(summary, loop.rows, outcomes[0]))
        write_json(folder.summary, summary)  # last, since it marks the run as finished
        if mirror:
            mirror.add_figures(figures)
        exit_code = int(_all_diverged(summary))
    finally:
        if mirror:
            mirror.finish(exit_code)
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
    held_out = job.splits["held_out"]
    if seen := len(held_out) - len(held_out.without(job.splits["train"])):
        console.print(f"{seen} of the held-out tasks were trained on too, so are no transfer.")
    console.print(
        f"Trained for {summary['train_seconds']:.1f} s. The summary, metrics, figures and "
        f"checkpoint are in {folder.path}",
        soft_wrap=True,
    )

"""What the benchmarks share."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from sfrl.cli.overrides import compose_config
from sfrl.display.tables import Table, make_console
from sfrl.runs.deep_job import DeepJob

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "docs/results"


def train(run_dir, *overrides):
    """Run train.py as a user would. Returns the summary, and the whole process's seconds."""
    command = [sys.executable, ROOT / "train.py", f"run_dir={run_dir}", *overrides]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    return json.loads((Path(run_dir) / "summary.json").read_text()), seconds


def mean_scores(run):
    return [float(np.mean(run[split]["score"])) for split in ("train", "held_out")]


def trainer_of(*overrides):
    job = DeepJob(compose_config(*overrides))
    job.start(None)
    return job.trainer


def advance(trainer, transitions):
    """Train on, and return the seconds that it took."""
    limit, started = min(trainer.step + transitions, trainer.plan.total_steps), time.perf_counter()
    while trainer.step < limit:
        trainer.advance(limit)
    if trainer.device.type == "cuda":
        trainer.agent.weights.cpu()  # waits for the GPU
    return time.perf_counter() - started


def median_rates(contestants, rounds=7):
    """Each of {name: function that returns a rate}, taking turns so that all meet the same load."""
    rates = np.array([[rate() for rate in contestants.values()] for _ in range(rounds)])
    return dict(zip(contestants, np.median(rates, axis=0).tolist(), strict=True))


def show(title, headings, rows):
    make_console().print(Table(title, headings, rows))


def keep(name, headings, rows):
    """Write the numbers behind a figure in the docs."""
    RESULTS.mkdir(exist_ok=True)
    with (RESULTS / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        rounded = ([round(x, 4) if isinstance(x, float) else x for x in row] for row in rows)
        csv.writer(file, lineterminator="\n").writerows([headings, *rounded])

"""Kills runs at random moments and checks their bits; then times checkpoints and a sweep."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import ROOT, show, train

from sfrl.runs import checkpoint
from sfrl.runs.folder import RunFolder

KILLS = 20
SHORT = ["eval.episodes=1", "eval.steps=20", "device=cpu", "checkpoint_seconds=0"]
EXPERIMENTS = {
    "reacher_sfdqn": ["steps=120000"],
    "four_room_sfql": ["tasks.count=60"],
}


def command(folder, overrides):
    return [sys.executable, ROOT / "train.py", *overrides, f"run_dir={folder}"]


def record(folder):
    folder = RunFolder(folder)
    rows = [{k: x for k, x in row.items() if "speed/" not in k} for row in folder.read_rows()]
    state = {name: x.tobytes() for name, x in checkpoint.load(folder.checkpoint).state.items()}
    return rows, state, folder.read_summary()["runs"]


def kill_repeatedly(top, overrides, random):
    """Every second kill waits for a checkpoint to be under way."""
    train(top / "whole", *overrides)
    folders, during_writes = [top / "cut0"], 0
    for kill in range(KILLS):
        if (folders[-1] / "summary.json").exists():
            folders.append(top / f"cut{kill}")
        partial = folders[-1] / ".partial"
        with subprocess.Popen(command(folders[-1], overrides), stdout=subprocess.PIPE) as process:
            next(line for line in process.stdout if line.startswith(b"Training"))
            time.sleep(random.uniform(0, 0.4))
            while kill % 2 and not partial.exists() and process.poll() is None:
                pass
            process.kill()
        during_writes += partial.exists()
    train(folders[-1], *overrides)
    return during_writes, all(record(folder) == record(top / "whole") for folder in folders)


def seconds_on(cores, folder, *overrides):
    started = time.perf_counter()
    subprocess.run(
        command(folder, [*overrides, "device=cpu"]),
        check=True,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return time.perf_counter() - started


if __name__ == "__main__":
    parts = sys.argv[1:] or ["kills", "timings"]
    with tempfile.TemporaryDirectory() as name:
        top, random = Path(name), np.random.default_rng(0)
        if "kills" in parts:
            rows = [
                [name, *kill_repeatedly(top / name, [f"experiment={name}", *own, *SHORT], random)]
                for name, own in EXPERIMENTS.items()
            ]
            show(f"{KILLS} kills each", ["", "during a write", "same bits"], rows)
        if "timings" in parts:
            summary, seconds = train(top / "cost", "device=cpu", "steps=600000")
            print(f"Checkpoints take {summary['checkpoint_seconds'] / seconds:.1%} of a run.")
            cores = sorted(os.sched_getaffinity(0))
            one = sum(seconds_on(cores[:1], top / str(seed), f"seed={seed}") for seed in (0, 1))
            two = seconds_on(cores[:2], top / "sweep", "-m", "seed=0,1")
            print(f"Two jobs: {one:.1f} s on one core, {two:.1f} s on two; {one / two:.2f} times.")

"""Runs the `cuda` tests and the GPU benchmarks, and prints one table."""

import argparse
import subprocess
import sys
import tempfile

import numpy as np
import torch
from common import ROOT, advance, median_rates, show, train, trainer_of

SEEDS, PAPER_STEPS = 30, 800_000


def paper_rate(device, execution, runs):
    trainer = trainer_of(
        "experiment=reacher_sfdqn_paper",
        f"runs={runs}",
        f"device={device}",
        f"execution={execution}",
    )
    advance(trainer, 20)  # capture
    return lambda: 500 / advance(trainer, 500)


def default_job(device, execution, runs):
    with tempfile.TemporaryDirectory() as folder:
        summary, _ = train(folder, f"runs={runs}", f"device={device}", f"execution={execution}")
    score = np.mean([run["held_out"]["score"] for run in summary["runs"]])
    return summary["train_seconds"], float(score)


def measure(device, executions, runs):
    rates = median_rates({name: paper_rate(device, name, runs) for name in executions}, rounds=3)
    return [
        [name, PAPER_STEPS / rate / 60, rate / rates["eager"], *default_job(device, name, runs)]
        for name, rate in rates.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=SEEDS)
    runs = parser.parse_args().runs
    if not torch.cuda.is_available():
        sys.exit("error: torch sees no CUDA GPU, so there is nothing to check")
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda"], cwd=ROOT)
    show(
        f"{torch.cuda.get_device_name()}, {runs} seeds: cuda tests "
        + ("FAILED" if tests.returncode else "passed"),
        ["execution", "paper recipe, projected min", "× eager", "default, s", "held-out score"],
        measure("cuda", ["eager", "cuda_graph"], runs),
    )
    sys.exit(tests.returncode)

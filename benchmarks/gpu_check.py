"""Runs the `cuda` tests, then times whole training processes on the GPU, and prints one table."""

import argparse
import subprocess
import sys
import tempfile

import numpy as np
import torch
from common import ROOT, show, train

from sfrl import SfrlError
from sfrl.deep.devices import resolve_device

EXPERIMENTS = ("reacher_sfdqn", "reacher_sfdqn_paper")
HEADINGS = ["experiment", "execution", "whole process, min", "training, min", "held-out score"]


def measure(experiment, execution, *overrides):
    """From the start of Python to its exit: with evaluation, checkpoints and figures."""
    with tempfile.TemporaryDirectory() as folder:
        summary, seconds = train(
            folder, f"experiment={experiment}", f"execution={execution}", *overrides
        )
    score = float(np.mean([run["held_out"]["score"] for run in summary["runs"]]))
    return [experiment, execution, seconds / 60, summary["train_seconds"] / 60, score]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--execution", action="append", help="by default cuda_graph and eager")
    parser.add_argument("overrides", nargs="*", help="such as steps=80000")
    asked = parser.parse_args()
    try:
        device = resolve_device("cuda")
    except SfrlError as error:
        sys.exit(f"error: {error}")
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda"], cwd=ROOT)
    rows = [
        measure(experiment, execution, f"runs={asked.runs}", "device=cuda", *asked.overrides)
        for execution in asked.execution or ("cuda_graph", "eager")
        for experiment in EXPERIMENTS
    ]
    verdict = "FAILED" if tests.returncode else "passed"
    title = f"{torch.cuda.get_device_name(device)}, {asked.runs} seeds: cuda tests {verdict}"
    show(title, HEADINGS, rows)
    sys.exit(tests.returncode)

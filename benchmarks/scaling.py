"""How time and memory grow with runs, replay, heads and features, and how fast a policy acts."""

import subprocess
import sys
import tempfile
import timeit

import numpy as np
from common import ROOT, advance, median_rates, show, trainer_of

STEPS = 4000


def rate(*overrides, filled=False):
    """Transitions per second per run, past the warm-up."""
    trainer = trainer_of("device=cpu", *overrides)
    advance(trainer, 2000)
    if filled:  # as late in a run, without the wait
        replay = trainer.replay
        for column in replay.columns.values():
            column[:] = column[np.arange(replay.length) % replay.written]
        replay.written = replay.length
    return lambda: len(trainer.plan.seeds) * STEPS / advance(trainer, STEPS)


def listed(rows):
    return str(np.round(rows, 3).tolist()).replace(" ", "")


def peak_bytes(steps):
    """A whole process's peak memory, and its replay's size. Learning starts late to save time."""
    # Not getrusage, whose peak a child inherits from this process.
    script = (
        "import sfrl.cli.train as t; t.main(); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    with tempfile.TemporaryDirectory() as folder:
        overrides = [f"steps={steps}", "agent.envs=4000", "device=cpu", "eval.steps=10"]
        command = [sys.executable, "-c", script, *overrides, f"run_dir={folder}"]
        output = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    return int(output.split()[-1]) * 1024, steps * 121


if __name__ == "__main__":
    random = np.random.default_rng(0)
    rates = median_rates(
        {
            "default": rate(filled=True),
            "runs=8": rate("runs=8"),
            "10 × replay": rate("steps=2000000", filled=True),
            "10 × heads": rate(f"tasks.train={listed(random.random((40, 12)))}"),
            "10 × features": rate(f"env.targets={listed(random.uniform(-0.15, 0.15, (120, 2)))}"),
        },
        rounds=3,
    )
    rows = [[name, value, rates["default"] / value] for name, value in rates.items()]
    show("Training", ["", "transitions/s", "time per transition, × default"], rows)

    sizes = [peak_bytes(steps) for steps in (400_000, 4_000_000)]
    (peak, stored), (more_peak, more_stored) = sizes
    rows = [[f"{data / 1e6:.0f} MB", f"{most / 1e6:.0f} MB"] for most, data in sizes]
    growth = (more_peak - peak) / (more_stored - stored)
    show(f"Memory grows {growth:.2f} times as fast as the data", ["stored", "peak"], rows)

    policy, obs, w = trainer_of("device=cpu").policy(), random.random((1, 6)), np.eye(12)[8]
    seconds = np.median(timeit.repeat(lambda: policy.act(obs, w), number=1000, repeat=7)) / 1000
    print(f"policy.act takes {seconds * 1e6:.0f} µs for one observation.")

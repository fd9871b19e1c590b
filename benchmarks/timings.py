"""Times every experiment and command, whole process, at its usual size and at ten times that.

`--quick` starts from a tenth of the usual size, so that the larger one is the usual one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, keep, show, train

from sfrl.cli.overrides import compose_config
from sfrl.runs.resolve import resolve

PAPER_STEPS = 10_000
EXPERIMENTS = sorted(path.stem for path in (ROOT / "conf/experiment").glob("*.yaml"))
EXPERIMENTS.remove("dataset_sfdqn")  # which needs a file
PUCK = ["env.id=puck:Puck-v0", "tasks.train=[{goal:[0.6,0]},{goal:[-0.6,0]},{goal:[0,0.6]}]"]


def seconds_of(*command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def experiment(top, name, factors):
    own = [f"experiment={name}"]
    if name.startswith("gymnasium"):
        own += PUCK if name == "gymnasium_rewards" else ["env.id=fruit-tree-v0"]
    usual = PAPER_STEPS if name.endswith("paper") else resolve(compose_config(*own)).steps
    return sized(top, name, own, "steps", [round(usual * factor) for factor in factors])


def sized(top, label, own, key, sizes):
    seconds = (train(top / f"{label}_{size}", *own, f"{key}={size}")[1] for size in sizes)
    return [f"{label}, {key}", sizes[0], *seconds]


def commands(top):
    runs = [top / "runs_1", top / "runs_10"]
    for folder, count in zip(runs, (1, 10), strict=True):
        train(folder, f"runs={count}", "steps=4000", "eval.steps=20")
    evaluate = [sys.executable, ROOT / "evaluate.py", f"run_dir={runs[0]}", "eval.steps=500"]
    report = [Path(sys.executable).with_name("sfrl-report"), "--out", top / "report"]
    # GPI looks at every stored task, so here the same transitions are cut into more tasks.
    room = ["experiment=four_room_sfql", "steps=1000000"]
    return [
        sized(top, "four_room_sfql", room, "tasks.count", [50, 500]),
        [
            "evaluate.py, episodes",
            10,
            *(seconds_of(*evaluate, f"eval.episodes={n}") for n in (10, 100)),
        ],
        ["sfrl-report, seeds", 1, *(seconds_of(*report, folder) for folder in runs)],
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    sys.path.append(str(ROOT / "examples"))
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    factors, rows = (0.1, 1) if arguments.quick else (1, 10), []
    with tempfile.TemporaryDirectory() as name:
        for each in arguments.experiments:
            rows.append(experiment(Path(name), each, factors))
            print(*rows[-1], flush=True)
        rows += commands(Path(name))
    headings = ["what", "size", "seconds", "seconds_at_ten_times"]
    show("Whole process", headings, rows)
    keep("timings", headings, rows)

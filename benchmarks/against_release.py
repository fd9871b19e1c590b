"""This checkout beside an earlier commit, taking turns so that both meet the same load."""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from common import ROOT, median_rates, show

RATES = {  # overrides, and transitions per turn
    "reacher_sfdqn": ([], 6000),
    "reacher_sfdqn, runs=8": (["runs=8"], 2000),
    "reacher_sfdqn_paper": (["experiment=reacher_sfdqn_paper"], 250),
    "reacher_dqn_paper": (["experiment=reacher_dqn_paper"], 500),
}
WORKER = """
import sys
from common import advance, trainer_of
trainer = trainer_of("device=cpu", *sys.argv[1:])
for line in sys.stdin:
    print(len(trainer.plan.seeds) * int(line) / advance(trainer, int(line)), flush=True)
"""


def inside(tree):
    paths = os.pathsep.join([str(tree), str(tree / "benchmarks")])
    return {"cwd": tree, "env": os.environ | {"PYTHONPATH": paths}, "text": True}


def rates(trees, overrides, transitions):
    command, pipe = [sys.executable, "-c", WORKER, *overrides], subprocess.PIPE
    workers = [subprocess.Popen(command, stdin=pipe, stdout=pipe, **inside(x)) for x in trees]

    def rate(worker):
        print(transitions, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    found = median_rates({worker: lambda worker=worker: rate(worker) for worker in workers}, 11)
    for worker in workers:
        worker.communicate()
    return list(found.values())


def whole_process(tree, folder, seed):
    command = [sys.executable, "train.py", f"seed={seed}", "device=cpu", f"run_dir={folder}"]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **inside(tree))
    seconds = time.perf_counter() - started
    (run,) = json.loads((folder / "summary.json").read_text())["runs"]
    return [seconds, *(float(np.mean(run[split]["score"])) for split in ("train", "held_out"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        archive = subprocess.check_output(["git", "archive", arguments.commit], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(top / "then", filter="data")
        trees = [top / "then", ROOT.resolve()]
        rows = [[label, *rates(trees, *own)] for label, own in RATES.items()]
        rows = [[label, then, now, now / then] for label, then, now in rows]
        show("Transitions per second", ["", "then", "now", "now / then"], rows)
        rows = [
            [
                seed,
                *(
                    x
                    for i, t in enumerate(trees)
                    for x in whole_process(t, top / f"{seed}_{i}", seed)
                ),
            ]
            for seed in range(arguments.seeds)
        ]
        measures = [f"{x} {when}" for when in ("then", "now") for x in ("s", "train", "held-out")]
        show("The default experiment, whole process", ["seed", *measures], rows)

"""The Gymnasium experiments with only `env.id` and γ set, against each environment's optimum."""

import argparse
import csv
from pathlib import Path

import numpy as np
from common import RESULTS, ROOT, keep, show, train

ENVIRONMENTS = {
    "deep-sea-treasure": ["gamma=0.99"],
    "fruit-tree": ["gamma=0.99"],
    "resource-gathering": ["gamma=0.9", "eval.episodes=30"],
    "minecart": ["gamma=0.98", "steps=500000", "eval.episodes=3"],
    "mo-mountaincar": ["gamma=0.99", "eval.weights=0"],
}
BODIES = ("mo-hopper", "mo-halfcheetah")
ROWS = [
    *(f"usfa/{name}" for name in list(ENVIRONMENTS)[:4]),
    *(f"sfdqn/{name}" for name in ENVIRONMENTS if name != "minecart"),
    "sfols/deep-sea-treasure",
    *(f"usfa/{name}" for name in BODIES),
]
HEADINGS = ["row", "seed", "utility", "share", "own_tasks_share", "first_task_return"]


def measured(row, seed, runs, top):
    agent, name = row.split("/")
    version, settings = (5, ["gamma=0.99"]) if name in BODIES else (0, ENVIRONMENTS[name])
    own = [f"experiment=gymnasium_{agent}", f"env.id={name}-v{version}", *settings]
    seeds = [f"seed={seed}", f"runs={runs}", "eval.every=1000000"]
    for run in train(top / row / f"{seed}_{runs}", *own, *seeds)[0]["runs"]:
        utility, tasks = run.get("utility", {}), run["train"]
        own_share = sum(tasks["discounted"]) / sum(tasks.get("optimum", [np.nan]))
        shares = utility.get("expected", np.nan), utility.get("share", np.nan), own_share
        yield [row, run["seed"], *shares, tasks["return"][0]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", help="in place of 5, or 3 on a body")
    parser.add_argument("--out", type=Path, default=ROOT / "outputs/any_environment")
    arguments, file = parser.parse_args(), RESULTS / "any_environment.csv"
    for row in arguments.rows:
        # A body's seeds take turns, so that each is timed alone.
        seeds = arguments.seeds or (range(3) if row.endswith(BODIES) else None)
        jobs = [(seed, 1) for seed in seeds] if seeds else [(0, 5)]
        new = [line for job in jobs for line in measured(row, *job, arguments.out)]
        show(row, HEADINGS, new)
        old = list(csv.reader(file.read_text().splitlines()))[1:] if file.exists() else []
        by_key = {(line[0], int(line[1])): line for line in old + new}
        keep(file.stem, HEADINGS, [by_key[key] for key in sorted(by_key)])

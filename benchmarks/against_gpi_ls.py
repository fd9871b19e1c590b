"""Training time to the same result as GPI-LS from morl-baselines, on one CPU thread each.

`trials` tries GPI-LS's settings, on a seed and test tasks that no race uses. `peer` records its
curves. `sfrl` races those curves, and does not need morl-baselines. Run all on the same machine.

Times are CPU seconds of training. Setting up, evaluating and GPI-LS's choice of weights are free.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # also keeps environments in this process, whose time counts

import argparse
import csv
import time

from common import RESULTS, advance, keep, show, trainer_of
from gpi_ls_races import RACES, TRIAL_SEED

TRIAL_SECONDS = {"deep_sea_treasure": 25, "fruit_tree": 25, "minecart": 40, "reacher": 15}
BODY_TRIAL_SECONDS = 25
TRIAL_EVALUATIONS = 5
FIRST_EVALUATION, GROWTH = 500, 0.15  # sfrl is measured whenever its transitions have grown so much
POINT = ["seconds", "transitions", "value"]


def recorded(name):
    path = RESULTS / f"{name}.csv"
    return list(csv.reader(path.read_text("utf-8").splitlines()))[1:] if path.exists() else []


def record(name, headings, key, rows):
    """Replace the rows that start with `key`, so that races and seeds can be run one at a time."""
    key = [str(part) for part in key]
    rows = [key + row for row in rows]
    others = [row for row in recorded(name) if row[: len(key)] != key]
    keep(name, headings, sorted(others + rows, key=lambda row: row[: len(key)]))
    show(name, headings, rows)


def try_settings(name):
    import gpi_ls_peer as peer

    seconds = TRIAL_SECONDS.get(name, BODY_TRIAL_SECONDS)
    for setting in peer.settings_for(name):
        curve = peer.curve(name, True, setting, TRIAL_SEED, seconds, TRIAL_EVALUATIONS)
        record("gpi_ls_trials", ["race", "setting", *POINT], [name, setting], curve)


def train_peer(name, seed):
    import gpi_ls_peer as peer

    curve = peer.curve(name, False, peer.CHOSEN[name], seed, RACES[name].seconds)
    record("gpi_ls_curves", ["race", "seed", *POINT], [name, seed], curve)


def our_curve(race, seed, overrides):
    measure, seconds = race.measure(race.config()), 0.0
    trainer = trainer_of(*race.overrides(), *overrides, f"seed={seed}", "device=cpu")
    while trainer.step < trainer.plan.total_steps:
        started = time.process_time()
        advance(trainer, max(FIRST_EVALUATION, int(GROWTH * trainer.step)))
        seconds += time.process_time() - started
        yield seconds, trainer.step, measure(trainer.policy())


def until(curve, goal):
    """The first point of `curve` that reaches `goal` or, if none does, its first best."""
    points = []
    for point in curve:
        points.append(point)
        if point[-1] >= goal:
            break
    return max(points, key=lambda point: point[-1])


def race_peer(name, seed, experiment, overrides):
    race, rows = RACES[name], recorded("gpi_ls_curves")
    curve = [(float(s), int(n), float(v)) for *key, s, n, v in rows if key == [name, str(seed)]]
    if not curve:
        raise SystemExit(f"GPI-LS has no curve for {name}, seed {seed}: run the step `peer` first")
    goal = race.fixed_goal or max(value for *_, value in curve)
    overrides = [f"experiment={experiment or race.experiment}", *overrides]
    theirs, ours = until(curve, goal), until(our_curve(race, seed, overrides), goal)
    speedup = theirs[0] / ours[0] if min(theirs[-1], ours[-1]) >= goal else None
    columns = [f"{side}_{column}" for side in ("gpi_ls", "sfrl") for column in POINT]
    row = [*theirs, *ours, speedup, " ".join(overrides)]
    record(f"gpi_ls_{name}", ["seed", *columns, "speedup", "sfrl_settings"], [seed], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", choices=["trials", "peer", "sfrl"])
    parser.add_argument("--races", nargs="+", choices=RACES, default=RACES)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--experiment", help="sfrl's, in place of gymnasium_usfa or reacher_sfdqn")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for sfrl")
    arguments = parser.parse_args()
    for name in arguments.races:
        if "trials" in arguments.steps:
            try_settings(name)
        for seed in arguments.seeds:
            if "peer" in arguments.steps:
                train_peer(name, seed)
            if "sfrl" in arguments.steps:
                race_peer(name, seed, arguments.experiment, arguments.set)

"""Trains the runs behind the figures for learned φ, and rewrites their per-seed numbers.

Runs are kept, so the same command resumes after an interruption.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import ROOT, keep, show

import sfrl

TRAIN = [[0.6, 0], [-0.6, 0], [0, 0.6], [0, -0.6]]
HELD_OUT = [[0.5, 0.5], [-0.5, 0.5], [0.5, -0.5], [-0.5, -0.5], [0.85, 0], [0, -0.85], [0.1, 0.2]]
ONLY_AT_THE_END = {"every": 10**9}


def reacher(train):
    summary = train("reacher", experiment="reacher_sfdqn_learned", eval=ONLY_AT_THE_END)
    measures = "score", "coverage", "replay_score", "replay_coverage"
    rows = [
        [run["seed"], np.mean(run["train"]["score"])]
        + [np.mean(run["held_out"][measure]) for measure in measures]
        for run in summary["runs"]
    ]
    return ["seed", "train_score", *(f"held_out_{measure}" for measure in measures)], rows


def every_goals_reward(obs, action, next_obs, reward, info):
    return -np.linalg.norm(next_obs[:2] - np.array(TRAIN + HELD_OUT), axis=1)


def puck(train):
    env = {"id": "puck:Puck-v0"}
    evaluation = ONLY_AT_THE_END | {"episodes": 30, "weights": 0}
    goals = {"train": [{"goal": x} for x in TRAIN], "held_out": [{"goal": x} for x in HELD_OUT]}
    learned = partial(train, experiment="gymnasium_rewards", tasks=goals, eval=evaluation)
    weights = np.eye(len(TRAIN + HELD_OUT)).tolist()
    summaries = {
        "learned": learned("puck/learned", env=env),
        "given": train(
            "puck/given",
            experiment="gymnasium_sfdqn",
            env=env | {"kwargs": {"goal": [0, 0]}, "features": "learned:every_goals_reward"},
            tasks={"train": weights[: len(TRAIN)], "held_out": weights[len(TRAIN) :]},
            eval=evaluation,
        ),
        "learned, sparse": learned("puck/sparse", env=env | {"kwargs": {"sparse": True}}),
    }
    keys = [(split, x) for split in ("train", "held_out") for x in ("return", "random_return")]
    rows = [
        [name, run["seed"], *(np.mean(run[split][measure]) for split, measure in keys)]
        for name, summary in summaries.items()
        for run in summary["runs"]
    ]
    return ["features", "seed", *map("_".join, keys)], rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["reacher", "puck"])
    parser.add_argument("--out", type=Path, default=Path("outputs/learned"))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    sys.path.append(str(ROOT / "examples"))

    def train(name, **settings):
        return sfrl.train(arguments.out / name, runs=arguments.seeds, quiet=True, **settings)

    headings, rows = globals()[arguments.study](train)
    keep(f"learned_{arguments.study}", headings, rows)
    show(arguments.study, headings, rows)

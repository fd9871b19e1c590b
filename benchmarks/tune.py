"""Scores settings on random target layouts, so that tuning never sees the standard held-out ones.

Each argument is one candidate's overrides: python benchmarks/tune.py "gamma=0.6" "gamma=0.7"
"""

import argparse
import tempfile

import numpy as np
from common import mean_scores, show, train

from sfrl.envs.reacher_settings import tuning_layout


def scores(overrides, layout):
    targets = str(np.round(tuning_layout(layout), 4).tolist()).replace(" ", "")
    own = [
        f"env.targets={targets}",
        f"seed={100 + layout}",
        "eval.every=1000000",
        "eval.episodes=16",
    ]
    with tempfile.TemporaryDirectory() as folder:
        (run,) = train(folder, *own, *overrides.split())[0]["runs"]
    return mean_scores(run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("candidates", nargs="+")
    parser.add_argument("--layouts", type=int, nargs="+", default=range(4))
    arguments = parser.parse_args()
    rows = []
    for candidate in arguments.candidates:
        values = np.array([scores(candidate, layout) for layout in arguments.layouts])
        rows.append([candidate, *values.mean(0), *values.min(0)])
    show(
        "Scores over layouts",
        ["overrides", "train", "held-out", "least train", "least held-out"],
        rows,
    )

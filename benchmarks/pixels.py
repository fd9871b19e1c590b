"""Learning from pixels: a grid against its optimum, the reacher, and the memory of frames."""

import argparse
import csv
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from common import RESULTS, ROOT, keep, mean_scores, show

import sfrl

sys.path.append(str(ROOT / "examples"))
import pixel_grid

GAMMA, WEIGHTS, EPISODES, LIMIT = 0.95, 100, 10, 50
TRANSITIONS, FRAME = 100_000, (84, 84, 3)


class Noise(gymnasium.Env):
    """No two frames are alike, so replay can share none but those of neighbouring steps."""

    observation_space = gymnasium.spaces.Box(0, 255, FRAME, np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        words = self.np_random.bit_generator.random_raw(np.prod(FRAME) // 8)
        return words.view(np.uint8).reshape(FRAME), float(action), False, False, {}


def train(run_dir, *overrides):
    """Run train.py on one thread. Returns the summary, its CPU seconds and its peak bytes."""
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("", "examples", "benchmarks"))
    variables = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, ROOT / "train.py", f"run_dir={run_dir}", "device=cpu", *overrides]
    process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{run_dir} failed")
    summary = json.loads((run_dir / "summary.json").read_text())
    return summary, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def grid_utility(policy, seed=0, **keywords):
    """The policy's expected utility, and the optimum from the same starts by value iteration."""
    cells = pixel_grid.FREE + pixel_grid.EXITS
    states = {x: i for i, x in enumerate(itertools.product(cells, [*pixel_grid.FREE, None]))}
    steps = [[pixel_grid.move(*state, action) for action in range(4)] for state in states]
    following = np.array([[states[step[:2]] for step in row] for row in steps])
    features = np.array([[step[2] for step in row] for row in steps])
    going_on = np.array([player not in pixel_grid.EXITS for player, _ in states])
    weights = np.random.default_rng(seed).dirichlet(np.ones(3), WEIGHTS)
    best = np.zeros((len(states), WEIGHTS))
    for _ in range(LIMIT):
        best = going_on[:, None] * (features @ weights.T + GAMMA * best[following]).max(1)

    env, earned, optimum = pixel_grid.PixelGrid(**keywords), 0, 0
    for episode, index in enumerate(np.arange(WEIGHTS).repeat(EPISODES)):
        obs, _ = env.reset(seed=seed * WEIGHTS * EPISODES + episode)
        optimum += best[states[env.player, env.gem], index]
        for t in range(LIMIT):
            obs, _, ended, _, info = env.step(policy.predict(obs, weights[index]))
            earned += GAMMA**t * info["features"] @ weights[index]
            if ended:
                break
    return earned / (WEIGHTS * EPISODES), optimum / (WEIGHTS * EPISODES)


def grid(top, seeds):
    for seed in seeds:
        own = ["experiment=gymnasium_usfa", "env.id=pixel_grid:PixelGrid-v0", f"seed={seed}"]
        _, seconds, _ = train(top / str(seed), *own)
        earned, optimum = grid_utility(sfrl.load(top / str(seed)))
        yield [seed, earned, optimum, earned / optimum, seconds]


def reacher(top, seeds):
    for seed in seeds:
        own = ["experiment=reacher_sfdqn_pixels", f"seed={seed}"]
        summary, seconds, _ = train(top / str(seed), *own)
        (run,) = summary["runs"]
        yield [seed, *mean_scores(run), seconds]


def memory(top, seeds):
    """Peaks of whole runs, each with its checkpoint. All but the last updates are left out."""
    own = ["experiment=gymnasium_usfa", "env.factory=pixels:Noise", "env.time_limit=100"]
    own += ["eval.every=1000000"]
    full = [f"agent.warmup={TRANSITIONS - 160}", f"agent.capacity={TRANSITIONS}"]
    stack = "env.wrappers=[{name:FrameStackObservation,stack_size:4}]"
    raw = TRANSITIONS * np.prod(FRAME)
    for name, others in {"single": [], "stack of 4": [stack]}.items():
        folder, others = top / name.replace(" ", "_"), [*own, *others]
        *_, empty = train(folder / "empty", *others, "agent.warmup=320", "steps=480")
        for stage, steps in {
            "trained and saved": TRANSITIONS,
            "resumed": TRANSITIONS + 160,
        }.items():
            *_, peak = train(folder / "full", *others, *full, f"steps={steps}")
            file = (folder / "full/checkpoint.safetensors").stat().st_size
            yield [f"{name}, {stage}", peak / 1e9, peak / raw, (peak - empty) / raw, file / raw]


PARTS = {
    grid: ["seed", "utility", "optimum", "share", "cpu_seconds"],
    reacher: ["seed", "train", "held_out", "cpu_seconds"],
    memory: ["run", "peak_gb", "peak_to_raw", "added_to_raw", "checkpoint_to_raw"],
}

if __name__ == "__main__":
    names = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(names), help=", ".join(names))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=ROOT / "outputs/pixels", help="a new folder")
    arguments = parser.parse_args()
    for name in arguments.parts:
        headings, file = PARTS[names[name]], RESULTS / f"pixels_{name}.csv"
        new = list(names[name](arguments.out / name, arguments.seeds))
        show(name, headings, new)
        old = list(csv.reader(file.read_text().splitlines()))[1:] if file.exists() else []
        keep(file.stem, headings, {str(row[0]): row for row in old + new}.values())

"""Times each kind of problem through each interface, at a usual size and at ten times that.

The environments are synthetic, so that the simulator takes next to none of the time.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium
import numpy as np
from common import keep, show

import sfrl
from sfrl.display.tables import make_console
from sfrl.runs.evaluate_command import EvaluateRequest, evaluate_run

STEPS, BATCH = 8000, 1000


class Drift(gymnasium.Env):
    """A point that each joint pushes along one axis. φ, the image and the reward follow from it."""

    def __init__(self, joints=2, features=3, side=None, goal=None):
        self.goal, self.side = goal, side
        self.mixing = np.random.default_rng(0).normal(size=(features, joints))
        self.action_space = gymnasium.spaces.Box(-1, 1, (joints,))
        image = side and gymnasium.spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.observation_space = image or gymnasium.spaces.Box(-1, 1, (joints,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-1, 1, self.action_space.shape), 0
        return self.observe(), {}

    def step(self, action):
        self.place, self.steps = (self.place + 0.1 * action).clip(-1, 1), self.steps + 1
        reward = 0.0 if self.goal is None else -np.linalg.norm(self.place - self.goal)
        info = {"features": self.mixing @ self.place} if self.goal is None else {}
        return self.observe(), reward, False, self.steps == 50, info

    def observe(self):
        if not self.side:
            return self.place.astype(np.float32)
        image = np.zeros(self.observation_space.shape, np.uint8)
        row, column = ((self.place + 1) / 2 * (self.side - 4)).astype(int)
        image[row : row + 4, column : column + 4] = 255
        return image


def drift(agent, **keywords):
    return {
        "experiment": f"gymnasium_{agent}",
        "env": {"factory": "sizes:Drift", "kwargs": keywords},
    }


def goals(count):
    places = np.random.default_rng(0).uniform(-1, 1, (2, count, 2)).tolist()
    train, held_out = ([{"goal": goal} for goal in split] for split in places)
    learned = {"tasks": {"train": train, "held_out": held_out}, "agent": {"warmup": STEPS // 4}}
    return drift("rewards") | learned


PROBLEMS = {  # the usual size, and the settings for any
    "USFA, features": (3, lambda n: drift("usfa", features=n)),
    "USFA, joints": (6, lambda n: drift("usfa", joints=n)),
    "SFDQN, joints": (6, lambda n: drift("sfdqn", joints=n)),
    "USFA, pixels": (32 * 32, lambda n: drift("usfa", side=round(n**0.5))),
    "SFOLS, heads": (16, lambda n: drift("sfols") | {"agent": {"max_heads": n}}),
    "scalar rewards, tasks": (4, goals),
}


def seconds_of(call, repeats=1):
    return float(np.median(timeit.repeat(call, timer=time.process_time, repeat=repeats, number=1)))


def dense_reward(obs, action, next_obs):
    return next_obs.ravel() @ np.arange(next_obs.size)


def measured(folder, settings):
    ending = {"steps": STEPS, "eval": {"every": STEPS}, "device": "cpu", "quiet": True}
    yield seconds_of(lambda: sfrl.train(folder, **settings, **ending))
    request = EvaluateRequest(run_dir=str(folder), env={"factory": settings["env"]["factory"]})
    yield seconds_of(lambda: evaluate_run(request, make_console(quiet=True)))
    yield 1000 * seconds_of(lambda: sfrl.load(folder), 3)
    policy, (obs, _) = sfrl.load(folder), Drift(**settings["env"]["kwargs"]).reset(seed=0)
    w, batch = policy.weights[0], np.tile(obs.ravel(), (BATCH, 1))
    yield 1000 * seconds_of(lambda: policy.predict(obs, w), 200)
    yield 1000 * seconds_of(lambda: policy.act(batch, w), 3)
    yield 1000 * seconds_of(lambda: policy.fit_task(dense_reward), 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help="; ".join(PROBLEMS))
    rows = []
    for name in parser.parse_args().problems:
        usual, settings = PROBLEMS[name]
        for size in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder:
                rows.append([name, size, *measured(Path(folder), settings(size))])
            print(*rows[-1], flush=True)
    measures = "train_s", "evaluate_s", "load_ms", "predict_ms", "act_1000_ms", "fit_task_ms"
    show("CPU time on one thread", ["problem", "size", *measures], rows)
    keep("sizes", ["problem", "size", *measures], rows)

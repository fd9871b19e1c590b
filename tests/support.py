"""Small environments with known answers, and shortcuts that several test files share."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np

from sfrl.core.estimators import ReturnSettings
from sfrl.core.exact import Mdp
from sfrl.deep.plan import Plan
from sfrl.deep.settings import DqnSettings, SfdqnSettings, SfolsSettings, UsfaSettings
from sfrl.deep.trainer import DeepTrainer
from sfrl.display.tables import make_console
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.report.comparison import compare
from sfrl.runs import checkpoint
from sfrl.runs.evaluate_command import EvaluateRequest, evaluate_run

ROOT = Path(__file__).parent.parent
SMALL = {"hidden": [32, 32], "batch": 32}
FIRST_LAYER = "network.hidden.layers.0.weight"
QUICK = {
    "steps": 2000,
    "device": "cpu",
    "agent": {"kind": "sfdqn", **SMALL},
    "eval": {"episodes": 2, "steps": 40, "every": 1000, "fit_samples": 200},
}
TRAINED = {"runs": 2, "steps": 20_000, "agent": {"kind": "sfdqn", "hidden": [64, 64], "updates": 2}}
QUICK_ARGS = ["steps=2000", "eval.episodes=2", "eval.steps=20", "eval.every=1000", "device=cpu"]


def random_mdp(seed, states=5, actions=3, features=2, gamma=0.8):
    random = np.random.default_rng(seed)
    transitions = random.dirichlet(np.full(states, 0.3), (states, actions))
    return Mdp(transitions, random.uniform(-1, 1, (states, actions, features)), gamma)


class Ring(gymnasium.Env):
    """Five states in a ring, and φ is an offset one-hot of the next. Reaching state 4 ends it."""

    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(4))
        return self.state, {}

    def step(self, action):
        self.state = (self.state + 2 * action - 1) % 5
        return self.state, np.eye(5)[self.state] + 0.1, self.state == 4, False, {}

    @staticmethod
    def mdp(gamma):
        following = np.eye(5)[(np.arange(5)[:, None] + [-1, 1]) % 5]
        return Mdp(following * [1, 1, 1, 1, 0], following + 0.1, gamma)


gymnasium.register("test/Ring-v0", Ring, max_episode_steps=3)


ANY_ENVIRONMENT = {"hold": 9, "scouts": 0.5, "dueling": True, "value_loss": 1, "priority": 1}
FADING = ReturnSettings(name="fading", n=3, lam=0.8)
OWN_TASKS = {
    "usfa": {"settings": UsfaSettings, "agent": ANY_ENVIRONMENT | {"gpi": True}, "returns": FADING},
    "sfols": {"settings": SfolsSettings, "agent": {"max_heads": 6, "rounds": 3, "dueling": True}},
}


def trainer_for(
    agent=None, device="cpu", execution="auto", dqn=False, settings=SfdqnSettings, **plan
):
    """A small trainer on the reacher, unless told otherwise."""
    settings = (DqnSettings if dqn else settings)(**SMALL | {"envs": 8} | (agent or {}))
    defaults = {"env": ReacherSettings(time_limit=7), "tasks": np.eye(12)[:4], "steps": 400}
    return DeepTrainer(Plan(agent=settings, **defaults | plan), device, execution)


def finished(**arguments):
    trainer = trainer_for(**arguments)
    trainer.train()
    return trainer


def advanced(trainer, step):
    while trainer.step < step:
        trainer.advance(step)
    return trainer


def assert_same_state(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


def saved_state(folder, prefix=""):
    return checkpoint.load(Path(folder) / "checkpoint.safetensors", prefix).state


def rows_of(folder):
    """The metrics, without those that depend on the clock."""
    rows = map(json.loads, (Path(folder) / "metrics.jsonl").read_text().splitlines())
    return [{k: v for k, v in row.items() if not k.startswith("speed/")} for row in rows]


def evaluate(folder, console=None, **request):
    out = evaluate_run(
        EvaluateRequest(run_dir=str(folder), **request), console or make_console(quiet=True)
    )
    return out, json.loads((out / "summary.json").read_text())


def table(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def report(folders, out):
    return table(compare(folders, [], out, make_console(quiet=True)) / "summary.csv")


def command(script, *arguments):
    return [sys.executable, str(ROOT / script), *map(str, arguments)]


def run(script, *arguments, **options):
    return subprocess.run(command(script, *arguments), capture_output=True, text=True, **options)

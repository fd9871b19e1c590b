"""Runs that would go on, and report something other than what was asked for."""

import gymnasium
import numpy as np
import pytest
import yaml

import sfrl
from sfrl import SfrlError
from sfrl.core.dataset import Dataset
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.agents.sfols import latest_starts
from sfrl.deep.memory import Footprint
from sfrl.deep.settings import UsfaSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.evaluation.evaluator import Evaluator
from sfrl.evaluation.settings import EvalSettings
from sfrl.runs.deep_job import DeepJob
from sfrl.tasks.lists import Tasks
from tests.support import finished, trainer_for

TINY = {"quiet": True, "device": "cpu", "eval": {"episodes": 1, "steps": 4, "weights": 0}}


class Line(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, offset=0, stride=1, pay=1.0, dtype=np.float64):
        self.observation_space = gymnasium.spaces.Box(-2e9, 2e9, (1,), dtype)
        self.offset, self.stride, self.pay = offset, stride, pay

    def reset(self, seed=None, options=None):
        self.x = self.time = 0
        return np.array([self.offset]), {}

    def step(self, action):
        self.x, self.time = self.x + 2 * action - 1, self.time + 1
        phi = np.array([1 - action, action * self.pay])
        return np.array([self.offset + self.stride * self.x]), phi, False, self.time == 7, {}


class FirstHeadOnly(Sfdqn):
    def values(self, obs, w):
        return super().values(obs, w)[:, :, :1]


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(DeepJob, "figures", lambda *_: {})


def test_another_lambda_with_the_same_spaces_neither_resumes_nor_grows_a_run(tmp_path):
    def train(folder, steps, library=None, **line):
        more = {"library": library} if library else {}
        return sfrl.train(tmp_path / folder, env=lambda: Line(**line), steps=steps, **TINY | more)

    train("first", 64)
    library = {"source": tmp_path / "first", "add": [[1, 1]], "updates": 1}
    for change in ({"pay": 1.01}, {"stride": -1}):
        for request in (("first", 64), ("first", 96), ("grown", 0, library)):
            with pytest.raises(SfrlError, match="is not the one that"):
                train(*request, **change)
    assert train("first", 96, pay=1 + 1e-7)["steps"] == 96


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.float32])
def test_variation_that_float32_hides_is_refused(dtype):
    with pytest.raises(SfrlError, match=r"near 1e\+09 .* Subtract a fixed offset"):
        GymnasiumSettings(factory=lambda: Line(10**9, dtype=dtype)).build([0])


def test_variation_that_float32_hides_in_a_dataset_is_refused():
    obs, zeros = 1e9 + np.arange(5), np.zeros(5)
    with pytest.raises(SfrlError, match="Subtract a fixed offset"):
        Dataset(
            dict.fromkeys(("action", "features", "terminated"), zeros)
            | {"obs": obs, "next_obs": obs}
        )


@pytest.mark.parametrize(
    ("offset", "stride"),
    [(0.1, 0.3), (1, 1e-9), (101325.1, 1e-3), (1e9 + 1, 0), (1e9, 1e-7), (1e9, 1e5 + 1)],
)
def test_ordinary_float64_observations_are_kept(offset, stride):
    with GymnasiumSettings(factory=lambda: Line(offset, stride)).build([0]) as env:
        assert env.reset() == np.float32(offset)


def test_without_gpi_each_head_plays_even_if_values_offers_fewer():
    env, tasks, returns = GymnasiumSettings(factory=Line), np.eye(2), []
    for subclass in (None, FirstHeadOnly):
        agent = {"subclass": subclass, "gpi": False}
        policy = finished(env=env, tasks=tasks, agent=agent).policy()
        settings = EvalSettings(gpi=False, episodes=1, epsilon=0, fit_samples=20)
        evaluator = Evaluator(env, 0.65, settings, {"train": Tasks(("left", "right"), tasks)})
        results = evaluator.evaluate(policy, explain=True).results["train"]
        returns.append([results["return"], results["predicted"]])
    np.testing.assert_allclose(*returns, rtol=1e-5)
    assert list(returns[1][0]) == [7, 7]


@pytest.mark.parametrize(("stated", "expected"), [({}, 0), ({"target_epsilon": 0.5}, 0.5)])
def test_a_grown_library_evaluates_the_policies_that_its_source_did(tmp_path, stated, expected):
    sfrl.train(tmp_path / "first", env=Line, steps=64, agent={"target_gpi": True}, **TINY)
    library = {"source": tmp_path / "first", "add": [[1, 1]], "updates": 1}
    sfrl.train(tmp_path / "grown", steps=0, library=library, agent=stated | {"batch": 8}, **TINY)
    agent = yaml.safe_load((tmp_path / "grown/config.yaml").read_text())["agent"]
    assert (agent["target_epsilon"], agent["target_gpi"]) == (expected, True)


def test_sfols_reads_only_first_states_from_a_replay_that_evicts():
    env = GymnasiumSettings(factory=lambda: Line(offset=5))
    replay = finished(env=env, tasks=np.eye(2), steps=160, agent={"capacity": 80}).replay
    assert (latest_starts(replay, 0) == 5).all()


def test_the_memory_estimate_holds_usfas_tasks():
    trainer = trainer_for(settings=UsfaSettings)
    listed = trainer_for({"draw": "listed"}, settings=UsfaSettings)
    assert (
        Footprint(trainer.plan).total() - Footprint(listed.plan).total()
        >= trainer.agent.pool.nbytes
    )

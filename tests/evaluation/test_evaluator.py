import json
from functools import partial
from typing import ClassVar

import gymnasium
import numpy as np
import pytest

import sfrl
from sfrl import Policy, SfrlError
from sfrl.core.fit import fit_weights
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.evaluation.evaluator import Evaluator
from sfrl.evaluation.explanation import explaining_tables
from sfrl.evaluation.rollout import Arena
from sfrl.evaluation.settings import EvalSettings
from sfrl.evaluation.utility import drawn_weights, hypervolume
from sfrl.evaluation.video import record_video
from sfrl.tasks.lists import Tasks
from tests.support import QUICK, rows_of

PRIZES = np.array([[1, 0], [0, 1], [0.6, 0.6]])
GAMMA = 0.5


class Doors(gymnasium.Env):
    """Wait a step, then open a door. With `risk`, the third is sometimes empty."""

    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(3)
    tally: ClassVar[dict] = {}

    def __init__(self, risk=0.0, frame=None, luck=None):
        self.risk, self.frame, self.luck = risk, frame, luck
        self.count = self.tally
        self.count["made"] += 1

    def close(self):
        self.count["closed"] += 1

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.count["steps"] += 1
        self.time += 1
        prize = PRIZES[action] * (self.time == 2)
        if self.risk and prize.all() and (self.luck or self.np_random).random() < self.risk:
            prize *= 0
        return self.time, prize, self.time == 2, False, {}

    def render(self):
        return self.frame

    def pareto_front(self, gamma):
        return list(gamma * PRIZES)


class Opener(Policy):
    """Knows the prizes of the first few doors."""

    weights, obs_size, actions = np.eye(2)[:1], 3, 3

    def __init__(self, doors):
        self.known = np.where(np.arange(3)[:, None] < doors, PRIZES, 0)

    def _psi(self, obs):
        return np.broadcast_to(self.known, (len(obs), 1, 3, 2))


@pytest.fixture(autouse=True)
def count():
    Doors.tally = {"made": 0, "closed": 0, "steps": 0}
    return Doors.tally


def evaluator(factory=Doors, tasks=((1, 0), (1, 1), (1, -1)), **settings):
    splits = {"train": Tasks(list(map(str, tasks)), np.array(tasks, float))}
    env = GymnasiumSettings(factory=factory)
    return Evaluator(env, GAMMA, EvalSettings(epsilon=0, **settings), splits)


def test_utility_and_optimum_are_those_worked_out_by_hand():
    results = evaluator(reference_point=(-1, -1)).evaluate(Opener(2), final=True).results
    w, found = drawn_weights(0, 100, 2), results["utility"]
    reached, best = GAMMA * w.max(1), GAMMA * np.maximum(w.max(1), 0.6)
    assert found["expected"] == pytest.approx(reached.mean())
    assert found["share"] == pytest.approx(reached.mean() / best.mean())
    assert found["worst_loss"] == pytest.approx((best - reached).max())
    assert found["hypervolume"] == pytest.approx(2)
    assert found["front_hypervolume"] == pytest.approx(2.09)
    np.testing.assert_allclose(results["train"]["optimum"], [0.5, 0.6, np.nan])


def test_a_policy_may_have_its_own_candidates_and_its_own_rule():
    class Contrary(Opener):
        def _psi(self, obs):
            return super()._psi(obs).repeat(5, axis=1)

        def choose(self, q, w):
            return q[:, 0].argmin(1)

    results = evaluator(tasks=[(1, 0)]).evaluate(Contrary(3), explain=True).results
    assert results["train"]["return"].tolist() == [0]
    summary = {"tasks": {"train": ["a"]}, "heads": ["a"], "runs": [results]}
    assert list(explaining_tables(summary, "train")) == ["results"]


def test_hypervolume_is_estimated_where_it_has_many_dimensions():
    assert hypervolume(np.full((1, 8), 2.0), np.zeros(8)) == pytest.approx(256, rel=0.05)


@pytest.mark.parametrize("luck", [None, np.random])
def test_only_episodes_with_chance_in_them_are_repeated(count, luck):
    judge = evaluator(partial(Doors, risk=0.005, luck=luck), [(1, 0), (1, 1)], episodes=400)
    judge.evaluate(Opener(3))
    count["steps"] = 0
    sure, risky = judge.evaluate(Opener(3)).results["train"]["return"]
    assert count["steps"] == 2 * (1 + 400)
    assert sure == 1
    assert 1.1 < risky < 1.2


def test_copies_are_few_reused_and_closed(count):
    judge = evaluator(partial(Doors, risk=0.3), episodes=30, weights=60)
    first = judge.evaluate(Opener(3), final=True).results["utility"]
    made = count["made"]
    assert judge.evaluate(Opener(3), final=True).results["utility"]["expected"] == first["expected"]
    assert made == count["made"] < 70
    judge.close()
    assert count["closed"] == made


def test_a_wrapper_that_changes_rewards_hides_the_front():
    def doubled():
        return gymnasium.wrappers.TransformReward(Doors(), lambda reward: 2 * reward)

    assert GymnasiumSettings(factory=doubled).front(GAMMA) is None


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("deep-sea-treasure-v0", [3, 1, 1]),
        ("fruit-tree-v0", [0, 1, 1, 0, 1, 0]),
        ("resource-gathering-v0", [3, 3, 0, 0, 0, 1, 1, 1, 2, 2]),
    ],
)
def test_mo_gymnasiums_fronts_are_discounted_as_our_returns_are(name, actions):
    pytest.importorskip("mo_gymnasium")
    env, script = GymnasiumSettings(id=name), iter(actions)
    rollout = Arena(env, 0.9, 1, 99, 0, 0).play(1, lambda *_: np.array([next(script)]))
    assert np.abs(env.front(0.9) - rollout.discounted).max(1).min() < 1e-5


def test_a_slow_front_is_found_once(tmp_path, monkeypatch):
    minecart = pytest.importorskip("mo_gymnasium.envs.minecart.minecart").Minecart
    monkeypatch.setattr("sfrl.envs.gym.front.user_cache_path", lambda name: tmp_path)
    calls = iter(range(9))
    monkeypatch.setattr(minecart, "convex_coverage_set", lambda *_: [[next(calls)] * 3])
    fronts = [GymnasiumSettings(id="minecart-v0").front(gamma) for gamma in (0.9, 0.8, 0.9)]
    assert [front[0, 0] for front in fronts] == [0, 1, 0]


def test_a_run_reports_utility_at_its_end_and_closes_its_copies(tmp_path, capsys, count):
    sfrl.train(tmp_path, env={"kind": "gymnasium", "factory": Doors}, **QUICK)
    (run,) = json.loads((tmp_path / "summary.json").read_text())["runs"]
    *earlier, last = rows_of(tmp_path)
    assert last["utility/share"] == run["utility"]["share"] > 0.8
    assert not any("utility/share" in row for row in earlier)
    assert (tmp_path / "figures" / "front.png").exists()
    printed = capsys.readouterr().out
    assert "random play" in printed
    assert "share of the optimum" in printed
    assert count["made"] == count["closed"]


def test_a_video_needs_pictures(tmp_path):
    with pytest.raises(SfrlError, match=r"render\(\) gave None"):
        record_video(tmp_path / "video.mp4", [evaluator()], Opener(3))
    assert not list(tmp_path.iterdir())
    drawn = evaluator(partial(Doors, frame=np.ones((8, 8, 4))))
    record_video(tmp_path / "video.mp4", [drawn], Opener(3))
    assert (tmp_path / "video.mp4").stat().st_size


def test_a_fit_does_not_depend_on_the_features_units():
    features = np.random.default_rng(0).random((50, 3)) * [1e4, 1e-3, 0]
    fit = fit_weights(features, features[:, 1])
    np.testing.assert_allclose(fit.w, [0, 1, 0], atol=1e-9)
    assert fit.r2 == pytest.approx(1)
    assert np.isnan(fit_weights(features, np.zeros(50)).r2)


def test_a_ridge_is_a_penalty_on_w_itself():
    random = np.random.default_rng(0)
    features, reward = random.random((50, 3)) * [10, 1, 0.1], random.random(50)
    expected = np.linalg.solve(features.T @ features / 50 + 0.3 * np.eye(3), reward @ features / 50)
    np.testing.assert_allclose(fit_weights(features, reward, 0.3).w, expected)

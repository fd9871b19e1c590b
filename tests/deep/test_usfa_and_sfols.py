"""The agents that choose or draw their own tasks, against exact answers."""

import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sfrl
from sfrl import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.deep.settings import UsfaSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.tasks.corners import corner_weights, needed_policies, next_tasks
from sfrl.tasks.draws import draw_tasks
from tests.support import QUICK, Ring, evaluate, finished, report

PAYS = np.array([[1, 0], [0, 1], [0.9, 0.5], [0.5, 0.9], [0.4, 0.4], [0.75, 0.75]])
FAST = {"hidden": [32, 32], "batch": 32}


class Menu(gymnasium.Env):
    """One choice among `PAYS`, of which all but the fifth are best for some weights."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(6)

    def __init__(self, pays=PAYS):
        self.pays = np.array(pays)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pays[action], True, False, {}

    def pareto_front(self, gamma):
        return list(self.pays)


def train(folder, name, **settings):
    settings = QUICK | {"agent": FAST, "steps": 6000, "eval": {"every": 6000}} | settings
    return sfrl.train(
        folder, quiet=True, experiment=f"gymnasium_{name}", **{"env": Menu} | settings
    )


def test_usfa_learns_the_exact_psi_of_tasks_that_were_never_listed():
    listed = np.array([[0, 1, 0.2, 0, -1], [0, -0.3, 0, 0.1, 2.0]])
    policy = finished(
        settings=UsfaSettings,
        env=GymnasiumSettings(id="test/Ring-v0"),
        tasks=listed,
        gamma=0.7,
        steps=12_000,
        returns=ReturnSettings(name="one_step"),
        agent={"epsilon": 1, "lr": 1e-2, "tau": 0.2, "spread": 0.2, "batch": 64},
    ).policy()
    mdp, new = Ring.mdp(0.7), 3 * listed + 0.05
    exact = np.stack([mdp.psi(mdp.optimal_policy(w)) for w in new], axis=1)
    chosen = policy.with_candidates(new, own=False)
    np.testing.assert_allclose(chosen.psi(np.eye(5))[:4], exact[:4], atol=0.15)
    np.testing.assert_allclose(
        chosen.q(np.eye(5), listed[0]), chosen.psi(np.eye(5)) @ listed[0], atol=1e-5
    )
    with_own = pickle.loads(pickle.dumps(policy.with_candidates(["feature_1"])))
    assert with_own.q(np.eye(5), new[0]).shape == (5, 2, 2)
    np.testing.assert_allclose(
        with_own.q(np.eye(5), new[0])[:, 1:], policy.q(np.eye(5), new[0]), atol=1e-5
    )


def test_usfa_serves_every_preference_and_says_that_it_is_task_agnostic(tmp_path):
    (run,) = train(tmp_path / "run", "usfa")["runs"]
    assert run["utility"]["share"] > 0.99
    assert "task-agnostic" in run["notes"][0]
    again = evaluate(tmp_path / "run", eval={"candidates": ["feature_0", [0.5, 0.5]]})[1]
    assert again["runs"][0]["utility"]["share"] > 0.99
    assert report([tmp_path / "run"], tmp_path / "report")


def test_sfols_finds_a_head_for_each_best_choice_and_then_says_so(tmp_path):
    agent = FAST | {"tolerance": 0.02, "epsilon": 1, "epsilon_final": 1}
    summary = train(tmp_path, "sfols", runs=2, agent=agent, steps=12_000)
    for index, run in enumerate(summary["runs"]):
        policy = sfrl.load(tmp_path, index)
        assert sorted(policy.act([[1]] * 5, policy.weights)) == [0, 1, 2, 3, 5]
        assert policy.psi([1]).shape == (1, 5, 6, 2)
        assert run["notes"] == ["No gain is left at any corner, with 5 heads."]
    assert evaluate(tmp_path)[1]["runs"][0]["utility"]["share"] > 0.99


def test_a_rewarded_feature_that_never_fired_is_named(tmp_path, capsys):
    env = {"factory": Menu, "kwargs": {"pays": [[1, 0, 0]] * 6}}
    settings = QUICK | {"env": env, "tasks": {"train": [[1, 1, -1]]}}
    sfrl.train(tmp_path, **settings)
    assert "\nfeature_1 never fired in training" in capsys.readouterr().out


@given(st.integers(0, 9999), st.integers(2, 4), st.integers(1, 6))
def test_a_librarys_worst_shortfall_lies_at_a_corner(seed, tasks, policies):
    random = np.random.default_rng(seed)
    library, rivals = random.normal(size=(2, policies, tasks))

    def worst(mixtures):
        return ((mixtures @ rivals.T).max(1) - (mixtures @ library.T).max(1)).max()

    corners = corner_weights(library)
    np.testing.assert_allclose(corners.sum(1), 1)
    assert worst(corners) >= worst(random.dirichlet(np.full(tasks, 0.5), 2000)) - 1e-4


def test_corners_and_their_gains_are_the_known_ones():
    np.testing.assert_allclose(next_tasks(PAYS[:2], np.eye(2), 9, 0.49), [[0.5, 0.5]], atol=1e-5)
    assert not len(next_tasks(PAYS[:2], np.eye(2), 9, 0.51))
    assert needed_policies(PAYS, 2, 0.01).tolist() == [True, True, True, True, False, True]


def test_each_distribution_of_tasks_has_its_shape():
    listed = np.array([[4.0, 0, -3]])

    def drawn(name):
        tasks = draw_tasks(name, listed, 4000, 0.2, np.random.default_rng(0))
        assert (tasks[0] == listed).all()
        return tasks[(tasks != listed).any(1)]

    assert not len(drawn("listed"))
    assert drawn("simplex").min() >= 0
    np.testing.assert_allclose(drawn("simplex").sum(1), 1)
    np.testing.assert_allclose(np.linalg.norm(drawn("sphere"), axis=1), 1)
    assert np.square(drawn("around") - listed).sum(1).mean() == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("sfols", {"tasks": {"train": ["feature_0"]}}, "mixes 2 to 8 training tasks"),
        ("sfols", {"agent": {"shared": False}}, "shared has no effect"),
        ("usfa", {"features": {"learn_w": True}}, "needs given φ and w"),
        ("usfa", {"tasks": {"sampling": [1, 2]}}, "tasks.sampling has no effect"),
        ("sfdqn", {"eval": {"candidates": ["feature_0"]}}, "eval.candidates has no effect"),
    ],
)
def test_what_these_agents_cannot_use_is_refused(tmp_path, name, settings, message):
    with pytest.raises(SfrlError, match=message):
        train(tmp_path, name, **settings)

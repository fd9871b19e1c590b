import json
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from sfrl.envs.reacher.arms import ARMS, TORQUES
from sfrl.envs.reacher_settings import ReacherSettings, tuning_layout
from sfrl.runs.config import Config
from sfrl.runs.resolve import resolve

RECORDED = json.loads((Path(__file__).parent / "control_suite_trajectories.json").read_text())


@pytest.mark.parametrize("trajectory", RECORDED["trajectories"], ids=lambda t: t["name"])
def test_our_model_follows_the_control_suite(trajectory):
    settings = ReacherSettings()
    env = settings.build([0], time_limit=1000)
    env.reset()
    env._angles[:] = trajectory["start_qpos"]
    steps = [env.step(np.array([int(action)])) for action in trajectory["actions"]]
    for state in trajectory["states"]:
        step = steps[state["after_step"] - 1]
        expected = [*np.cos(state["qpos"]), *np.sin(state["qpos"]), *state["qvel"]]
        np.testing.assert_allclose(step.obs[0], expected, atol=1e-6)
        distances = np.linalg.norm(settings.target_positions() - state["fingertip"], axis=1)
        np.testing.assert_allclose(step.features[0], 1 - distances, atol=1e-6)


def test_the_second_arm_follows_gymnasiums_reacher():
    ours = ReacherSettings(arm="gymnasium").build([0])
    theirs = gymnasium.make("Reacher-v5").unwrapped
    ours.reset()
    theirs.set_state(np.array([*ours._angles[0], 0.1, -0.1]), np.zeros(4))
    for action in np.random.default_rng(0).integers(9, size=50):
        obs = ours.step(action[None]).obs
        theirs.step(TORQUES[action])
    mujoco.mj_forward(theirs.model, theirs.data)
    tip = theirs.data.body("fingertip").xpos[:2]
    np.testing.assert_allclose(ours.positions(obs)[0], tip, atol=1e-6)
    assert ReacherSettings(arm="gymnasium").target_positions().max() == pytest.approx(0.1925)


def test_a_time_limit_truncates_and_keeps_the_last_observation():
    limited, free = (ReacherSettings().build([1, 2], limit) for limit in (3, 99))
    limited.reset(), free.reset()
    for _ in range(3):
        step, unlimited = (env.step(np.array([8, 0])) for env in (limited, free))
    assert step.truncated.all()
    assert not step.terminated.any()
    np.testing.assert_array_equal(step.final_obs, unlimited.obs)
    assert (step.obs[:, 4:] == 0).all()


def test_the_distance_scale_stretches_phi_about_one():
    features = []
    for scale in (1, 4):
        env = ReacherSettings(distance_scale=scale).build([0, 1])
        env.reset()
        features.append(env.step(np.array([0, 8])).features)
    np.testing.assert_allclose(1 - features[1], 4 * (1 - features[0]), atol=1e-6)


def test_starts_cover_the_stated_range():
    obs = ReacherSettings().build(range(500)).reset()
    shoulder, elbow = np.abs(np.arctan2(obs[:, 2:4], obs[:, :2])).max(0)
    assert shoulder > 3.1
    assert 1.55 < elbow <= np.pi / 2


@pytest.mark.parametrize("name", ["sfrl/Reacher-v0", "sfrl/FourRoom-v0"])
def test_registered_environments_pass_gymnasiums_checker(name):
    check_env(gymnasium.make(name, render_mode="rgb_array").unwrapped)


def test_the_registered_reacher_pays_the_chosen_task():
    env = gymnasium.make("sfrl/Reacher-v0", task="target_5")
    env.reset(seed=0)
    _, reward, _, _, info = env.step(8)
    assert reward == info["features"][5]


def baselines(env, episodes):
    config = resolve(Config(env=env, eval={"episodes": episodes}))
    evaluator = config.evaluator()
    return evaluator._random_return, evaluator._reference_return


def test_the_scores_ends_are_at_their_known_levels():
    kinds = ReacherSettings(targets=[(0.14, 0), (0.22, 0), (0.1, 0.1)])
    random, reference = baselines(kinds, 150)
    np.testing.assert_allclose(random, [389, 366, 389], atol=4)
    assert (reference > [495, 493, 495.5]).all()


@pytest.mark.parametrize("arm", ARMS)
def test_the_reference_reaches_any_layout(arm):
    targets = np.array(tuning_layout(3)) * ARMS[arm].reach / 0.24
    _, reference = baselines(ReacherSettings(arm=arm, targets=targets), 2)
    assert reference.min() > 490


def test_a_goal_is_the_reachable_point_where_the_reward_is_highest():
    settings, one = ReacherSettings(), np.eye(12)
    targets = settings.target_positions()
    np.testing.assert_array_equal(settings.goals(one), targets)
    named = np.array([-one[0], 2 * one[0], one[0] + one[2], one[0] + one[1]])
    np.testing.assert_allclose(
        settings.goals(named)[:3], [[-0.24, 0], [0.14, 0], [0.07] * 2], 0, 1e-4
    )
    assert np.linalg.norm(settings.goals(named)[3]) > 0.04  # the elbow cannot fold to the origin

    random = np.random.default_rng(0)
    weights = random.normal(size=(40, 12))
    points = random.uniform(0.042, 0.24, 20_000) * np.exp(2j * np.pi * random.random(20_000))
    goals, sampled = (
        -np.abs(x[:, None] - targets @ (1, 1j)) for x in (settings.goals(weights) @ (1, 1j), points)
    )
    assert (np.vecdot(goals, weights) > (sampled @ weights.T).max(0) - 1e-3).all()


def test_the_reference_reaches_the_goal_of_any_task():
    settings, weights = ReacherSettings(), np.random.default_rng(1).normal(size=(12, 12))
    env = settings.build(range(12), time_limit=1000)
    env.reset()
    for _ in range(150):
        obs = env.step(env.reference_actions(weights)).obs
    assert settings.has_reference(weights).all()
    assert np.linalg.norm(env.positions(obs) - settings.goals(weights), axis=1).max() < 0.015

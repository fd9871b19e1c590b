import numpy as np
import pytest

from sfrl.envs.random_walk import RandomWalkSettings


def test_undiscounted_values_rise_in_a_straight_line():
    values = RandomWalkSettings().successor_features(1.0) @ [-1, 1]
    assert values == pytest.approx(np.arange(-9, 10) / 10)


def test_exact_successor_features_match_play():
    settings, copies, gamma = RandomWalkSettings(states=4), 4000, 0.9
    env, rng = settings.build(range(copies)), np.random.default_rng(0)
    total, weight = np.zeros(2), np.ones(copies)
    for _ in range(80):
        step = env.step(rng.integers(2, size=copies))
        total += weight @ step.features / copies
        weight *= gamma * ~step.terminated
    assert total == pytest.approx(settings.successor_features(gamma)[2], abs=0.02)


def test_exits_terminate_and_time_limits_truncate():
    env = RandomWalkSettings(states=3).build(range(3), time_limit=2)
    env.step(np.array([0, 1, 1]))
    saved = env.state()
    env.reset()
    env.restore(saved)
    step = env.step(np.array([0, 1, 0]))
    assert step.features.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert step.terminated.tolist() == [True, True, False]
    assert step.truncated.tolist() == [False, False, True]
    assert (step.obs == 1).all()

import numpy as np
import pytest

from sfrl import SfrlError
from sfrl.core.exploration import epsilon_greedy
from sfrl.core.fit import fit_weights
from sfrl.core.streams import Uniforms
from sfrl.tasks.library import reward_distances, slot_for
from sfrl.tasks.lists import parse_tasks

FEATURES = ("a", "b", "c")


def test_every_form_of_task_and_the_way_back():
    entries = ["b", [1, 0, -0.5], {"c": 2}, {"name": "mine", "w": [1, 2, 3]}, [0, 0, 1]]
    tasks = parse_tasks(entries, FEATURES, "tasks")
    assert tasks.names == ["b", "a − 0.5 c", "2 c", "mine", "c"]
    assert tasks.weights.tolist() == [[0, 1, 0], [1, 0, -0.5], [0, 0, 2], [1, 2, 3], [0, 0, 1]]
    again = parse_tasks(tasks.entries(FEATURES), FEATURES, "tasks")
    assert (again.names, again.weights.tolist()) == (tasks.names, tasks.weights.tolist())


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([[1, 0]], "length 2"),
        ([[1, 0, float("nan")]], "NaN"),
        ([[1, 0, 1e300]], "finite"),
        ([[1, 0, "x"]], "not a number"),
        ([[1, 0, True]], "not a number"),
        (["d"], "no feature is called 'd'"),
        ([1, 0, 0], "two pairs of brackets"),
        (["a"] * 5000, "limit"),
    ],
)
def test_bad_tasks_are_refused_with_the_cause(entries, message):
    with pytest.raises(SfrlError, match=message):
        parse_tasks(entries, FEATURES, "tasks")


def test_a_feature_may_be_called_w():
    tasks = parse_tasks([{"w": 2}, {"name": "x", "w": {"w": 3}}, {"w": [4, 0]}], ("e", "w"), "")
    assert tasks.weights.tolist() == [[0, 2], [0, 3], [4, 0]]


def test_a_fit_finds_w_and_its_r2_is_leave_one_out():
    random = np.random.default_rng(0)
    features, w = random.normal(size=(30, 3)), np.array([1, -2, 0.5])
    fit = fit_weights(features, features @ w)
    np.testing.assert_allclose(fit.w, w)
    assert fit.r2 == pytest.approx(1)

    reward = features @ w + random.normal(size=30)
    left_out = [
        features[i] @ np.linalg.lstsq(np.delete(features, i, 0), np.delete(reward, i))[0]
        for i in range(30)
    ]
    expected = 1 - np.mean((reward - left_out) ** 2) / reward.var()
    assert fit_weights(features, reward).r2 == pytest.approx(expected)
    assert fit_weights(features[:3], reward[:3]).r2 <= 0  # memorised, not explained


def test_a_fit_survives_features_that_never_occur():
    assert fit_weights(np.zeros((5, 2)), np.zeros(5)).w.tolist() == [0, 0]


def test_reward_distance_is_the_rms_difference_in_reward():
    features = np.random.default_rng(0).normal(size=(50, 3)) * [1, 2, 3]
    expected = np.sqrt(np.mean((features[:, :, None] - features[:, None]) ** 2, axis=0))
    np.testing.assert_allclose(reward_distances(np.eye(3), np.eye(3), features), expected)


def test_the_library_rule_skips_appends_or_replaces():
    stored = np.array([[0.0, 0], [5, 0]])
    assert slot_for(np.array([5, 0.5]), stored, limit=3, min_distance=1) is None
    assert slot_for(np.array([5, 2.0]), stored, limit=3, min_distance=1) == 2
    assert slot_for(np.array([5, 2.0]), stored, limit=2, min_distance=1) == 1


def test_streams_are_the_same_in_any_order_and_company():
    alone, together = Uniforms([7], "x", 1000), Uniforms([6, 7], "x", 1000)
    forward = [alone[i][0] for i in range(20)]
    np.testing.assert_array_equal(forward, [together[i][1] for i in range(19, -1, -1)][::-1])
    assert len(np.unique(forward)) == 20_000


def test_epsilon_greedy_has_the_right_probabilities():
    actions = epsilon_greedy(np.full(1000, 2), (np.arange(1000) + 0.5) / 1000, 0.4, 4)
    assert np.bincount(actions).tolist() == [100, 100, 700, 100]

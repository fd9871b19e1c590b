import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from sfrl import SfrlError
from sfrl.envs.gym.adapter import GymnasiumSettings


class Scripted(gymnasium.Env):
    """Its φ at step t is `features(t)`, and it remembers the last action."""

    def __init__(self, observations=None, actions=None, features=lambda t: [t, 1.0]):
        self.observation_space = observations or spaces.Discrete(3)
        self.action_space = actions or spaces.Discrete(2)
        self.features = features

    def reset(self, seed=None, options=None):
        self.time = 0
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.time += 1
        Scripted.action = action
        info = {"features": self.features(self.time)}
        return self.observation_space.sample(), 7.0, False, False, info


gymnasium.register("test/Scripted-v0", Scripted)


def started(source="auto", **kwargs):
    env = GymnasiumSettings(id="test/Scripted-v0", features=source, kwargs=kwargs).build([0])
    env.reset()
    return env


def from_function(obs, action, next_obs, reward, info):
    return [action, reward, info["features"][0]]


@pytest.mark.parametrize(
    ("source", "expected"),
    [("auto", [1, 1]), ("info", [1, 1]), ("reward", [7]), (f"{__name__}:from_function", [1, 7, 1])],
)
def test_each_source_of_features(source, expected):
    assert started(source).step(np.array([1])).features.tolist() == [expected]


@pytest.mark.parametrize("steps", [{1}, {2}])
def test_the_reward_never_stands_in_for_features_that_are_missing(steps):
    class Sometimes(Scripted):
        def step(self, action):
            *rest, _ = super().step(action)
            return *rest, {"features": [1.0]} if self.time in steps else {}

    with pytest.raises(SfrlError, match="on some steps only"):
        GymnasiumSettings(factory=Sometimes).build([0])


def test_dict_observations_are_flattened_with_one_hot_parts():
    env = started(observations=spaces.Dict(a=spaces.Discrete(3, start=5), b=spaces.Box(2, 3, (2,))))
    (obs,) = env.reset()
    assert sorted(obs[:3]) == [0, 0, 1]
    assert (obs[3:] >= 2).all()


@pytest.mark.parametrize(
    ("actions", "number", "expected"),
    [
        (spaces.Box(np.float32([-1, 0]), np.float32([1, 4])), 5, [0, 4]),
        (spaces.Discrete(3, start=-1), 0, -1),
        (spaces.MultiDiscrete([2, 3]), 4, [1, 1]),
    ],
)
def test_action_numbers_become_the_environments_actions(actions, number, expected):
    started(actions=actions).step(np.array([number]))
    assert np.array(Scripted.action).tolist() == expected


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"observations": spaces.Box(0, 1, (70_000,))}, "70,000 values.*Wrap"),
        ({"observations": spaces.Text(5)}, "Text.*Wrap"),
        ({"actions": spaces.MultiDiscrete([10**6, 2])}, "1,000,002 choices.*offers fewer"),
        ({"actions": spaces.Box(-np.inf, np.inf, (1,))}, "unbounded"),
        ({"features": lambda t: [0.0] * t}, "changed length from 1 to 2"),
        ({"features": lambda t: [0, np.nan if t > 1 else 0]}, "NaN.*feature_1"),
        ({"features": lambda t: None}, "gave no φ"),
        ({"colour": "red"}, "cannot make.*colour"),
    ],
)
def test_what_we_cannot_handle_is_refused_with_cause_and_fix(kwargs, message):
    def play():
        env = started(**kwargs)
        for _ in range(2):
            env.step(np.array([0]))

    with pytest.raises(SfrlError, match=message):
        play()


def test_a_restored_batch_goes_on_exactly_in_a_random_environment():
    settings = GymnasiumSettings(id="FrozenLake-v1", time_limit=6)
    first, second = settings.build(range(8)), settings.build(range(8))
    actions = np.random.default_rng(0).integers(4, size=(40, 8))
    first.reset()
    for action in actions[:21]:
        first.step(action)
    second.restore(first.state())
    for action in actions[21:]:
        for ours, theirs in zip(first.step(action), second.step(action), strict=True):
            np.testing.assert_array_equal(ours, theirs)

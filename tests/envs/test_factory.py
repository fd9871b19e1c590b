import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from sfrl import SfrlError
from sfrl.core.settings import READING_SAVED
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.reacher_settings import ReacherSettings
from tests.support import Ring


class Still(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pay, False, False, {}


def make_still():
    return Still()


def as_saved(settings):
    token = READING_SAVED.set(True)
    try:
        return GymnasiumSettings(**settings.model_dump(mode="json"))
    finally:
        READING_SAVED.reset(token)


@pytest.mark.parametrize(
    ("factory", "name"),
    [
        (lambda: Still(), f"{__name__}:<lambda>"),
        (partial(Still, pay=2), f"partial({__name__}:Still, pay=2)"),
        (make_still, f"{__name__}:make_still"),
        (f"{__name__}:make_still", f"{__name__}:make_still"),
    ],
)
def test_a_saved_factory_that_is_no_env_class_must_be_passed_again(factory, name):
    settings = GymnasiumSettings(factory=factory)
    assert GymnasiumSettings(**settings.model_dump()).spec().actions == 2
    assert settings.model_dump(mode="json")["factory"] == name
    with pytest.raises(SfrlError, match="Pass the factory again"):
        as_saved(settings).spec()


def test_a_saved_env_class_is_made_again():
    assert as_saved(GymnasiumSettings(factory=Ring)).spec().obs_size == 5


@pytest.mark.parametrize(("own", "limit", "expected"), [(3, None, 3), (3, 5, 5), (None, 2, 2)])
def test_a_time_limit_replaces_the_factorys_own(own, limit, expected):
    factory = (lambda: TimeLimit(Still(), own)) if own else Still
    settings = GymnasiumSettings(factory=factory, time_limit=limit)
    assert settings.evaluation_steps() == expected
    with settings.build([0]) as env:
        env.reset()
        ends = [env.step(np.array([0])).truncated[0] for _ in range(expected)]
    assert ends == [False] * (expected - 1) + [True]


def test_a_factory_that_returns_one_instance_is_refused():
    only = Still()
    with pytest.raises(SfrlError, match="same environment twice"):
        GymnasiumSettings(factory=lambda: TimeLimit(only, 3)).build([0])


def test_the_spec_is_found_once_and_never_follows_a_copy():
    settings = ReacherSettings()
    assert settings.spec() is settings.spec()
    assert settings == ReacherSettings() == pickle.loads(pickle.dumps(settings))
    assert settings.model_copy(update={"targets": ((0, 0),)}).spec().feature_names == ("target_0",)

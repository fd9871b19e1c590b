"""Environments as people really write them give what the plain one gives, or one clear message."""

import random
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit
from hypothesis import given
from hypothesis import strategies as st

from sfrl import SfrlError
from sfrl.envs.gym.adapter import GymnasiumSettings

MODULE_GENERATOR = np.random.default_rng()
GENERATORS = {
    "numpy": lambda env: np.random.randn(),  # noqa: NPY002
    "random": lambda env: random.gauss(),
    "torch": lambda env: float(torch.randn(())),
    "module": lambda env: MODULE_GENERATOR.normal(),
    "own": lambda env: env.own.normal(),
    "space": lambda env: env.action_space.sample()[0],
    "np_random": lambda env: env.np_random.normal(),
}
HABITS = ["reuses", "edits_action", "named", "function", "greedy_function", "draws", "no_seed"]


class Walk(gymnasium.Env):
    """φ is the move. It ends at the edge. No habit changes what happens."""

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(at=spaces.Tuple([spaces.Box(-9, 9, (2,))]))

    def __init__(self, habits=(), noise=None):
        self.habits, self.noise, self.own = habits, noise, np.random.default_rng()
        self.at, self.move = np.zeros((2, 2), np.float32)

    def reset(self, seed=None, options=None):
        if "no_seed" not in self.habits:
            super().reset(seed=seed)
        self.at[:] = seed % 3 - 1
        return self.shown(), {}

    def shown(self):
        return {"at": (self.at if "reuses" in self.habits else self.at.copy(),)}

    def step(self, action):
        self.move[:] = action / 2
        if self.noise and self.at[0] > 0.5:  # so that the first draw comes in mid-episode
            self.move[1] += round(GENERATORS[self.noise](self), 2)
        if "draws" in self.habits:
            random.random(), np.random.randn(), torch.rand(1)  # noqa: NPY002
        if "edits_action" in self.habits:
            action *= 0
        self.at += self.move
        phi = self.move if "reuses" in self.habits else self.move.copy()
        phi = dict(zip("xy", phi, strict=True)) if "named" in self.habits else phi
        info = {"features": phi, "at": self.at}
        return self.shown(), 0.0, bool(abs(self.at[0]) > 1.5), False, info


def moved(obs, action, next_obs, reward, info):
    return next_obs["at"][0] - obs["at"][0]


def moved_in_place(obs, action, next_obs, reward, info):
    (phi,) = next_obs["at"]
    phi -= obs["at"][0]
    action[:], info["at"][:], obs["at"][0][:] = 7, 7, 7
    return phi


def walk(habits=(), noise=None):
    functions = {"function": "moved", "greedy_function": "moved_in_place"}
    source = next((f"{__name__}:{f}" for h, f in functions.items() if h in habits), "auto")
    return GymnasiumSettings(factory=partial(Walk, habits, noise), features=source, time_limit=9)


def global_state():
    numpy = np.random.get_state()  # noqa: NPY002
    return random.getstate(), numpy[1].tolist(), numpy[2:], torch.get_rng_state().tolist()


def played(settings, seeds=(0, 1, 2), resume_at=None):
    """[time, env, everything]. A copy's actions depend only on its seed."""
    actions = np.array([np.random.default_rng(s).integers(9, size=24) for s in seeds]).T
    env, steps = settings.build(seeds), []
    env.reset()
    for t, action in enumerate(actions):
        if t == resume_at:
            state, env = env.state(), settings.build(seeds)
            assert env.restore(state) is None
        steps.append(env.step(action))
    return np.array([np.column_stack(step) for step in steps])


@pytest.fixture(scope="module")
def plain():
    return played(walk())


@given(habits=st.sets(st.sampled_from(HABITS)), resume_at=st.integers(0, 23))
def test_any_mix_of_habits_gives_the_plain_environments_steps(plain, habits, resume_at):
    before = global_state()
    np.testing.assert_array_equal(played(walk(sorted(habits)), resume_at=resume_at), plain)
    assert global_state() == before


@pytest.mark.parametrize("noise", GENERATORS)
def test_every_generator_gives_the_same_bits_alone_in_a_batch_and_after_a_resume(plain, noise):
    settings = walk(["no_seed"], noise)
    together = played(settings)
    random.random(), np.random.randn(), torch.rand(1), MODULE_GENERATOR.random()  # noqa: NPY002
    np.testing.assert_array_equal(played(settings, resume_at=13), together)
    np.testing.assert_array_equal(played(settings, seeds=[2])[:, 0], together[:, 2])
    assert len(np.unique(together[..., 3] % 0.5)) > 8  # the noise is there, and varies


def test_the_keys_of_dict_features_are_their_names():
    assert walk(["named"]).spec().feature_names == ("x", "y")
    swapped = walk(["named"]).model_copy(update={"feature_names": ("y", "x")})
    np.testing.assert_array_equal(played(swapped)[..., [3, 2]], played(walk())[..., 2:4])


class Line(gymnasium.Env):
    observation_space, action_space = spaces.Box(-200, 200, (1,)), spaces.Discrete(3)

    def __init__(self, key="features", reward=0.0):
        self.key, self.reward = key, reward

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.start()
        return self.shown(), {}

    def start(self):
        return 100

    def shown(self):
        return np.float32([self.x])

    def step(self, action):
        self.x += action - 1
        reward = self.reward * (self.x == 106)
        return self.shown(), reward, False, False, {self.key: [self.x % 2, self.x > 100]}


class Centred(gymnasium.ObservationWrapper):
    mean = 0.0

    def observation(self, obs):
        self.mean += 0.1 * (obs - self.mean)
        return obs - self.mean


class SelfCentred(Line):
    mean = 0.0

    def shown(self):
        self.mean += 0.02 * (self.x - self.mean)
        return np.float32([self.x - self.mean])


class Unseeded(Line):
    def start(self):
        return 100 + np.random.default_rng().random()


class Curriculum(Line):
    episodes = 0

    def start(self):
        self.episodes += 1
        return 100 + self.episodes


class OwnLayout(Line):
    def __init__(self):
        super().__init__()
        self.start = partial(float, np.random.default_rng().uniform(0, 100))


class NoSeed(Line):
    def reset(self):
        return super().reset()


class NoInfo(Line):
    def reset(self, seed=None, options=None):
        return np.tile(super().reset()[0], 2)


class FourValues(Line):
    def step(self, action):
        return super().step(action)[:3] + ({},)  # noqa: RUF005


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda: NormalizeObservation(Line()), "wrapper NormalizeObservation keeps state"),
        (lambda: NormalizeObservation(Unseeded()), "wrapper NormalizeObservation keeps state"),
        (lambda: TimeLimit(Centred(Line()), 9), "wrapper Centred keeps state"),
        (SelfCentred, "SelfCentred .* running statistics"),
        (OwnLayout, "two copies of OwnLayout differ"),
        (partial(Line, key="feature"), r"If info\['feature'\] is φ"),
        (partial(Line, key="picked"), r"If info\['picked'\] is φ"),
        (NoSeed, "NoSeed has the old Gym API"),
        (NoInfo, "NoInfo has the old Gym API"),
        (lambda: TimeLimit(FourValues(), 9), "FourValues has the old Gym API"),
    ],
)
def test_what_would_give_nonsense_is_refused_by_name(factory, message):
    with pytest.raises(SfrlError, match=message):
        GymnasiumSettings(factory=factory).build([0])


def test_a_rare_scalar_reward_is_a_feature_whatever_info_holds():
    settings = GymnasiumSettings(factory=partial(Line, key="feature", reward=1.0))
    assert settings.spec().feature_names == ("feature_0",)


class Paid(Line):
    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, float(self.x), *rest


def test_a_normaliser_of_rewards_is_refused_only_where_they_are_the_features():
    GymnasiumSettings(factory=lambda: NormalizeReward(Paid())).build([0])
    with pytest.raises(SfrlError, match="NormalizeReward"):
        GymnasiumSettings(factory=lambda: NormalizeReward(Paid()), features="reward").build([0])


@pytest.mark.parametrize("method", ["__init__", "reset", "step"])
def test_an_error_in_the_users_own_code_keeps_its_traceback(method):
    def broken(self, *args, **kwargs):
        return len(3)

    with pytest.raises(TypeError, match="has no len"):
        GymnasiumSettings(factory=type("Broken", (Line,), {method: broken})).spec()


def stopped(settings, steps=12):
    env = settings.build([0, 1])
    env.reset()
    for _ in range(steps):
        env.step(np.array([2, 0]))
    return env.state()


@pytest.mark.parametrize("kind", [Unseeded, Curriculum])
def test_episodes_that_cannot_be_repeated_start_afresh(kind):
    settings = GymnasiumSettings(factory=kind, time_limit=5)
    env = settings.build([0, 1])
    obs = env.restore(stopped(settings))
    assert env.state()["lengths"].tolist() == [0, 0]
    np.testing.assert_allclose(env.step(np.array([2, 2])).obs, obs + 1)


def test_an_environment_that_was_edited_before_a_resume_starts_afresh(monkeypatch):
    settings = GymnasiumSettings(factory=Line)
    state = stopped(settings)
    monkeypatch.setattr(Line, "start", lambda self: 50)
    assert settings.build([0, 1]).restore(state).tolist() == [[50], [50]]


def test_a_state_without_its_check_restores():
    settings = GymnasiumSettings(factory=Line)
    old = {k: x for k, x in stopped(settings).items() if k in ("episodes", "lengths", "actions")}
    env = settings.build([0, 1])
    assert env.restore(old) is None
    assert env.step(np.array([1, 1])).obs.tolist() == [[112], [88]]

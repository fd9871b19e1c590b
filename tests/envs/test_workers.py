import os
import signal

import gymnasium
import numpy as np
import psutil
import pytest

from sfrl import SfrlError
from sfrl.envs.gym import workers
from sfrl.envs.gym.adapter import GymnasiumSettings


def make_class():
    """A local class reaches a worker by value, as one in a user's script does."""

    class Noisy(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-99, 99, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            self.x, self.pushes = 0.0, 0
            return [self.x], {}

        def step(self, action):
            self.x += np.random.rand() * (2 * action - 1)  # noqa: NPY002
            self.pushes = (self.pushes + 1) * action
            return [self.x], [self.x, np.nan if self.pushes > 20 else 0], self.x < -1, False, {}

    return Noisy


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def test_workers_give_the_same_bits_outlast_a_signal_and_end(two_cores, monkeypatch):
    gymnasium.register("test/Noisy-v0", make_class())
    settings = GymnasiumSettings(id="test/Noisy-v0")
    in_turn = settings.build(range(5))
    monkeypatch.setattr(workers, "SECONDS_PER_PROCESS", 1e-9)
    with settings.build(range(5)) as shared:
        assert isinstance(in_turn._copies, workers.Copies)
        (worker,) = shared._copies._workers
        os.kill(worker.pid, signal.SIGTERM)
        np.testing.assert_array_equal(shared.reset(), in_turn.reset())
        for t, actions in enumerate(np.random.default_rng(0).integers(2, size=(30, 5))):
            if t == 15:
                assert shared.restore(in_turn.state()) is None
            for ours, theirs in zip(shared.step(actions), in_turn.step(actions), strict=True):
                np.testing.assert_array_equal(ours, theirs)
        with pytest.raises(SfrlError, match="NaN"):
            [shared.step(np.array([0, 1, 0, 0, 0])) for _ in range(30)]
    assert not psutil.pid_exists(worker.pid)


def test_a_factory_that_cannot_travel_is_stepped_here(two_cores, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_PER_PROCESS", 1e-9)
    kind, unpicklable = make_class(), (x for x in "")
    with GymnasiumSettings(factory=lambda: unpicklable and kind()).build(range(4)) as env:
        assert env.reset().shape == (4, 1)

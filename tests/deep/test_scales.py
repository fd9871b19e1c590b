import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sfrl.core.estimators import ReturnSettings
from sfrl.deep.scales import Scales
from sfrl.envs.gym.adapter import GymnasiumSettings
from tests.support import Ring, finished, trainer_for

CPU = torch.device("cpu")


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.sampled_from([(), (8,), (8, 8)]))
def test_moving_the_scales_changes_nothing_that_a_network_computes(seed, dqn, shared, hidden):
    random, scales = np.random.default_rng(seed), Scales(2, 6, 12)
    settings = {"hidden": hidden, "layer_norm": True, "dueling": True} | (
        {} if dqn else {"shared": shared}
    )
    agent = trainer_for(settings, dqn=dqn, seeds=(0, 1)).agent
    obs, w = (torch.tensor(random.normal(size=(2, 5, n))).float() for n in (6, 12))
    outputs = []
    for size in (1, 30, 0.1):
        varies = random.random(6) < 0.7  # an input may stay constant at first
        seen = size * random.normal(1, 1, (2, 50, 6)) * varies
        scales.add(seen, size * random.normal(2, 1, (2, 50, 12)), random.random((2, 50)))
        before = agent.network.heads.offset.clone()
        agent.rescale(scales.rescaling(CPU))
        assert not torch.equal(agent.network.heads.offset, before)
        with torch.no_grad():
            outputs.append(agent.values(obs, agent.describe(w)))
    for later in outputs[1:]:
        torch.testing.assert_close(later, outputs[0], atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(agent.target.state_dict(), agent.network.state_dict())


def test_a_surprise_moves_the_scales_of_its_own_run_at_once():
    scales, calm = Scales(2, 1, 1), np.zeros((2, 1000, 1))
    scales.add(calm, calm, calm[..., 0])
    scales.rescaling(CPU)
    scales.add(calm[:, :1], calm[:, :1], calm[:, :1, 0])
    assert scales.rescaling(CPU) is None
    scales.add(calm[:, :1], np.array([[[0.0]], [[1e6]]]), calm[:, :1, 0])
    new = scales.rescaling(CPU)
    assert new.runs.tolist() == [False, True]
    assert new.psi_scale[1, 0] == pytest.approx(1e6 / 1002**0.5, rel=0.01)


class LateRing(Ring):
    """One more feature and one more input, which are 0 for each episode's first 30 steps."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (6,))

    def __init__(self, size):
        self.size = size

    def reset(self, seed=None, options=None):
        self.age = 0
        return self.observed(super().reset(seed)[0]), {}

    def step(self, action):
        state, features, *_ = super().step(action)
        self.age += 1
        obs = self.observed(state)
        return obs, np.append(features, obs[-1]), False, False, {}

    def observed(self, state):
        return np.float32([*np.eye(5)[state], self.size * (self.age > 30)])


gymnasium.register("test/LateRing-v0", LateRing, max_episode_steps=50)


@pytest.mark.parametrize("size", [1e-6, 1e3, 1e12])
def test_a_late_feature_of_any_size_spoils_no_task_that_ignores_it(size):
    w, mdp = np.array([0, 1, 0.2, 0, -1]), Ring.mdp(0.7)
    endless = type(mdp)(mdp.features - 0.1, mdp.features, 0.7)
    policy = finished(
        env=GymnasiumSettings(id="test/LateRing-v0", kwargs={"size": size}),
        tasks=np.append(w, 0)[None],
        gamma=0.7,
        steps=6000,
        returns=ReturnSettings(name="one_step"),
        agent={"epsilon": 1, "lr": 1e-2, "tau": 0.2, "warmup": 80},
    ).policy()
    for late in (0, size):
        q = policy.q(np.c_[np.eye(5), np.full(5, late)], np.append(w, 0))[:, 0]
        np.testing.assert_allclose(q, endless.psi(endless.optimal_policy(w)) @ w, atol=0.06)

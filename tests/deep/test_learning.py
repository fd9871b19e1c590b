import copy

import numpy as np
import pytest
import torch

from sfrl.core.estimators import ReturnSettings
from sfrl.deep.settings import GivenFeatures, LearnedFeatures
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.reacher.simulation import Reacher
from tests.support import Ring, assert_same_state, finished, trainer_for

RING_TASKS = np.array([[0, 1, 0.2, 0, -1], [0, -0.3, 0, 0.1, 2.0]])
SMALL_ENCODER = LearnedFeatures(width=8, updates=30, hidden=(16,))


def on_ring(agent, returns=None, dqn=False):
    """Play is random, and a time limit comes every third step."""
    return finished(
        dqn=dqn,
        env=GymnasiumSettings(id="test/Ring-v0"),
        tasks=RING_TASKS,
        gamma=0.7,
        steps=8000,
        returns=ReturnSettings(**returns or {"name": "one_step"}),
        agent={"epsilon": 1, "lr": 1e-2, "tau": 0.2, **agent},
    ).policy()


def ring_error(returns, **agent):
    mdp = Ring.mdp(0.7)
    exact = np.stack([mdp.psi(mdp.optimal_policy(w)) for w in RING_TASKS], axis=1)
    return np.abs(on_ring(agent, returns).psi(np.eye(5)) - exact)[:4].max()


@pytest.mark.parametrize(
    ("returns", "agent"),
    [
        ({"name": "one_step"}, {}),
        ({"name": "one_step"}, {"bins": 3}),
        ({"name": "one_step"}, {"shared": False, "normalise": False, "activation": "tanh"}),
        ({"name": "retrace", "n": 3, "lam": 0.9}, {"double": True, "target_gpi": False}),
        ({"name": "q_lambda", "n": 3, "lam": 0.5}, {"tau": 1, "target_every": 20, "capacity": 400}),
    ],
)
def test_psi_converges_to_the_exact_solution(returns, agent):
    assert ring_error(returns, **agent) < 0.02


def test_a_soft_target_converges_to_the_psi_of_that_policy():
    psi = on_ring({"target_epsilon": 1}).psi(np.eye(5))[:4, 0]
    np.testing.assert_allclose(psi, Ring.mdp(0.7).psi(np.full((5, 2), 0.5))[:4], atol=0.02)


def test_an_uncorrected_return_converges_elsewhere():
    assert ring_error({"name": "n_step", "n": 3}) > 0.2


@pytest.mark.parametrize("relabel", [True, False])
def test_dqn_converges_to_each_goals_optimal_values(relabel):
    policy = on_ring({"relabel": relabel}, dqn=True)
    mdp = Ring.mdp(0.7)
    for w in RING_TASKS:
        exact = mdp.psi(mdp.optimal_policy(w)) @ w
        np.testing.assert_allclose(policy.q(np.eye(5), w)[:4, 0], exact[:4], atol=0.03)


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.ReLU])
def test_the_update_is_the_papers_recipe_in_plain_torch(activation):
    """Four `nn.Sequential`s, autograd and `torch.optim.Adam`, on the same samples."""
    agent = {"shared": False, "normalise": False, "target_every": 99, "target_gpi": True}
    agent["activation"] = activation.__name__.lower()
    trainer = trainer_for(agent, returns=ReturnSettings(name="one_step"))
    while trainer.step < trainer.plan.warmup:
        trainer.advance(trainer.plan.warmup)
    mlp, linear = trainer.agent.network.mlp, torch.nn.Linear
    nets = [
        torch.nn.Sequential(
            linear(6, 32), activation(), linear(32, 32), activation(), linear(32, 108)
        )
        for _ in range(4)
    ]
    for head, net in enumerate(nets):
        for layer, weight, bias in zip(net[::2], mlp.weights, mlp.biases, strict=True):
            layer.load_state_dict({"weight": weight[head].T, "bias": bias[head, 0]})
    targets = copy.deepcopy(nets)
    optimisers = [torch.optim.Adam(net.parameters(), 1e-3) for net in nets]

    for uniform in np.random.default_rng(0).random((10, 1, 32)):
        rows = trainer.replay.draw(uniform)
        trainer.learner.update(rows, torch.tensor(1e-3))
        batch, each = trainer.replay.windows(rows, 1), range(32)
        following = torch.stack([net(batch.next_obs[0, 0]).view(32, 9, 12) for net in targets])
        for head, (net, optimiser) in enumerate(zip(nets, optimisers, strict=True)):
            best = following[..., head].amax(0).argmax(1)
            target = batch.features[0, 0] + trainer.plan.gamma * following[head, each, best]
            psi = net(batch.obs[0, 0]).view(32, 9, 12)[each, batch.action.view(-1).long()]
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(psi, target.detach()).backward()
            optimiser.step()
    for head, net in enumerate(nets):
        for layer, weight in zip(net[::2], mlp.weights, strict=True):
            torch.testing.assert_close(weight[head].T, layer.weight, atol=2e-5, rtol=0)


def test_weights_start_within_each_layers_own_fan_in():
    mlp = trainer_for({"shared": False}, seeds=(0, 1, 2)).agent.network.mlp
    for weight, fan_in in zip(mlp.weights, (6, 32, 32), strict=True):
        assert weight.abs().max() == pytest.approx(fan_in**-0.5, rel=0.01)


KINDS = {
    "sfdqn": {},
    "separate": {"agent": {"shared": False, "order": "in_turn", "capacity": 160}},
    "blends": {"agent": {"blends": True}},
    "lookahead": {"agent": {"target_every": 20, "batch": 8}},
    "dqn": {"dqn": True},
    "learned_phi": {"features": SMALL_ENCODER},
    "learned_w": {"features": GivenFeatures(learn_w=True)},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_kind
def test_same_seed_same_bits_even_across_a_restore(kind):
    first, second = trainer_for(**kind), trainer_for(**kind)
    while first.step < 184:
        first.advance(184)
    second.restore(first.state())
    second.train()
    assert_same_state(second.state(), finished(**kind).state())


@each_kind
def test_a_run_is_the_same_alone_or_beside_any_other(kind):
    alone = finished(seeds=(5,), **kind).policy_state()
    beside, elsewhere = (finished(seeds=(other, 5), **kind).policy_state() for other in (1, 2))
    assert not np.allclose(beside["weight0"][0], elsewhere["weight0"][0])
    for name in alone:
        np.testing.assert_array_equal(beside[name][1], elsewhere[name][1])
        np.testing.assert_allclose(beside[name][1], alone[name][0], atol=2e-3)


def test_a_diverged_run_is_frozen_and_the_others_do_not_notice():
    trainer = trainer_for(seeds=(0, 1))
    while trainer.step < 200:
        trainer.advance(200)
    before = copy.deepcopy(trainer.policy_state())
    trainer.replay.columns(trainer.replay.table).features[:, 0] = torch.nan
    trainer.train()
    after, clean = trainer.policy_state(), finished(seeds=(0, 1)).policy_state()
    assert trainer.diverged.tolist() == [True, False]
    for name in after:
        np.testing.assert_array_equal(after[name][0], before[name][0])
        np.testing.assert_array_equal(after[name][1], clean[name][1])


@pytest.mark.parametrize(
    "change",
    [
        *({"gpi": False}, {"target_gpi": False}, {"double": True}, {"target_epsilon": 0.2}),
        *({"order": "in_turn"}, {"epsilon": 0.1}, {"warmup": 40}, {"capacity": 80}, {"updates": 2}),
        *(
            {"lr_final": 1},
            {"epsilon_final": 0},
            {"tau": 0.5},
            {"target_every": 7},
            {"normalise": False},
        ),
    ],
    ids=str,
)
def test_no_setting_is_ignored(change):
    assert not np.array_equal(*(finished(agent=a).policy_state()["weight0"] for a in ({}, change)))


def test_tasks_get_their_shares_of_the_experience():
    shares = np.array([5, 0, 2, 1.0])
    turns = finished(agent={"order": "in_turn"}, shares=shares, steps=640).replay.contents().task
    assert turns.view(-1).tolist() == [0] * 400 + [2] * 160 + [3] * 80
    together = finished(agent={"envs": 3}, shares=shares, steps=1500).replay.contents().task
    np.testing.assert_allclose(np.bincount(together.view(-1).long()) / 1500, shares / 8, atol=0.02)


def test_stored_probabilities_are_those_of_the_behaviour():
    trainer = finished(agent={"epsilon": 0.45, "warmup": 80}, steps=4000)
    probability = trainer.replay.contents().probability.view(-1).numpy()
    np.testing.assert_allclose(probability[:80], 1 / 9)
    np.testing.assert_allclose(np.unique(probability[80:]), [0.05, 0.6])
    assert np.mean(probability[80:] > 0.5) == pytest.approx(0.6, abs=0.03)


def test_true_features_never_reach_an_agent_that_learns_its_own(monkeypatch):
    """Change φ in every way that leaves the played tasks' rewards as they are."""
    tasks = np.eye(12)[[0, 2]] + np.eye(12)[[1, 3]]
    clean = finished(features=SMALL_ENCODER, tasks=tasks).state()
    given = finished(tasks=tasks).policy_state()
    step = Reacher.step

    def scrambled(self, actions):
        result = step(self, actions)
        result.features[:, :4] = result.features[:, [1, 0, 3, 2]]
        result.features[:, 4:] = 99
        return result

    monkeypatch.setattr(Reacher, "step", scrambled)
    assert_same_state(finished(features=SMALL_ENCODER, tasks=tasks).state(), clean)
    assert not np.array_equal(finished(tasks=tasks).policy_state()["weight0"], given["weight0"])


def test_replay_holds_the_features_of_the_encoder_that_is_saved():
    trainer = finished(features=SMALL_ENCODER, agent={"warmup": 40})
    assert len(trainer.plan.fit_steps) == 3
    data = trainer.replay.contents()
    saved = trainer.policy().features(data.obs[0], data.action[0, :, 0], data.next_obs[0])
    np.testing.assert_allclose(saved, data.features[0], atol=1e-5)


def test_learned_features_explain_a_reward_that_they_never_saw():
    features = LearnedFeatures(updates=800, rounds=1)
    policy = finished(features=features, agent={"envs": 200, "warmup": 8000}, steps=8200).policy()
    data = finished(agent={"envs": 200}, seeds=(9,), steps=1000).replay.contents()
    transitions = {"obs": data.obs[0], "action": data.action[0, :, 0], "next_obs": data.next_obs[0]}
    assert policy.fit_task(data.features[0, :, 8], **transitions).r2 > 0.98
    assert policy.fit_task(data.action[0, :, 0] % 2, **transitions).r2 < 0.2


def test_w_is_learned_from_rewards_alone():
    env, features = GymnasiumSettings(id="test/Ring-v0"), GivenFeatures(learn_w=True)
    assert not trainer_for(env=env, tasks=RING_TASKS, features=features).agent.weights.any()
    trainer = finished(env=env, tasks=RING_TASKS, features=features)
    np.testing.assert_allclose(trainer.policy().weights, RING_TASKS, atol=1e-4)

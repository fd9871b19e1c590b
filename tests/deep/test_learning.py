import copy

import numpy as np
import pytest
import torch

from sfrl.core.estimators import ReturnSettings
from sfrl.deep.features.settings import GivenFeatures, LearnedFeatures
from sfrl.deep.replay.batch import Batch
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.reacher.simulation import Reacher
from tests.support import (
    FIRST_LAYER,
    OWN_TASKS,
    Ring,
    advanced,
    assert_same_state,
    finished,
    trainer_for,
)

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
        ({"name": "one_step"}, {"layer_norm": True, "activation": "gelu"}),
        ({"name": "one_step"}, {"shared": False, "normalise": False, "activation": "tanh"}),
        ({"name": "fading", "n": 3, "lam": 0.8}, {"dueling": True, "value_loss": 1, "priority": 1}),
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
    advanced(trainer, trainer.plan.warmup)
    network, linear = trainer.agent.network, torch.nn.Linear
    stacked = [*network.hidden.layers, network.heads.linear]
    nets = [
        torch.nn.Sequential(
            linear(6, 32), activation(), linear(32, 32), activation(), linear(32, 108)
        )
        for _ in range(4)
    ]
    for head, net in enumerate(nets):
        for layer, own in zip(net[::2], stacked, strict=True):
            layer.load_state_dict({"weight": own.weight[head].T, "bias": own.bias[head, 0]})
    targets = copy.deepcopy(nets)
    optimisers = [torch.optim.Adam(net.parameters(), 1e-3) for net in nets]

    for rows in torch.from_numpy(np.random.default_rng(0).integers(100, size=(10, 1, 32))):
        trainer.learner.update(rows, torch.tensor([1e-3, 0]))
        batch, each = Batch(trainer.replay, rows), range(32)
        following = torch.stack([net(batch.next_obs[0]).view(32, 9, 12) for net in targets])
        for head, (net, optimiser) in enumerate(zip(nets, optimisers, strict=True)):
            best = following[..., head].amax(0).argmax(1)
            target = batch.features[0] + trainer.plan.gamma * following[head, each, best]
            psi = net(batch.obs[0]).view(32, 9, 12)[each, batch.action[0]]
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(psi, target.detach()).backward()
            optimiser.step()
    for head, net in enumerate(nets):
        for layer, own in zip(net[::2], stacked, strict=True):
            torch.testing.assert_close(own.weight[head].T, layer.weight, atol=2e-5, rtol=0)


def test_weights_start_within_each_layers_own_fan_in():
    network = trainer_for({"shared": False}, seeds=(0, 1, 2)).agent.network
    for layer, fan_in in zip(
        [*network.hidden.layers, network.heads.linear], (6, 32, 32), strict=True
    ):
        assert layer.weight.abs().max().item() == pytest.approx(fan_in**-0.5, rel=0.01)


KINDS = {
    "sfdqn": {},
    "separate": {"agent": {"shared": False, "order": "in_turn", "capacity": 160}},
    "blends": {"agent": {"blends": True}},
    "layer_norm": {"agent": {"target_every": 20, "layer_norm": True, "activation": "silu"}},
    "dqn": {"dqn": True},
    "learned_phi": {"features": SMALL_ENCODER},
    "learned_w": {"features": GivenFeatures(learn_w=True)},
    **OWN_TASKS,
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_kind
def test_same_seed_same_bits_even_across_a_restore(kind):
    first, second = trainer_for(**kind), trainer_for(**kind)
    snapshot = advanced(first, 184).state()
    first.train()  # which must leave the snapshot as it is
    second.restore(snapshot)
    second.train()
    assert_same_state(second.state(), first.state())


@each_kind
def test_a_run_is_the_same_alone_or_beside_any_other(kind):
    alone = finished(seeds=(5,), **kind).policy_state()
    beside, elsewhere = (finished(seeds=(other, 5), **kind).policy_state() for other in (1, 2))
    assert not np.allclose(beside[FIRST_LAYER][0], elsewhere[FIRST_LAYER][0])
    for name in alone:
        ours, theirs = (np.split(state[name], 2)[1] for state in (beside, elsewhere))
        np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_allclose(ours, alone[name], atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("saved_at", [904, 1000])
def test_a_diverged_run_is_held_at_its_last_check_whenever_it_was_saved(saved_at):
    trainer = trainer_for({"warmup": 80}, seeds=(0, 1), steps=1200)
    at_check = advanced(trainer, 880).policy_state()
    advanced(trainer, saved_at).state()
    trainer.replay.columns["features"][:, 0] = torch.nan
    trainer.train()
    after = trainer.state()
    clean = finished(agent={"warmup": 80}, seeds=(0, 1), steps=1200).policy_state()
    assert after["diverged"].tolist() == [True, False]
    for name in clean:
        np.testing.assert_array_equal(after[f"policy/{name}"][0], at_check[name][0])
        np.testing.assert_array_equal(after[f"policy/{name}"][1], clean[name][1])


def test_one_seeds_non_finite_features_stop_only_that_seed():
    arguments = {"features": SMALL_ENCODER, "seeds": (0, 1)}
    trainer = advanced(trainer_for(**arguments), 40)
    trainer.replay.columns["reward"][:, 0] = torch.inf
    trainer.train()
    after, clean = trainer.state(), finished(**arguments).policy_state()
    assert after["diverged"].tolist() == [True, False]
    for name in clean:
        assert np.isfinite(after[f"policy/{name}"]).all()
        np.testing.assert_array_equal(after[f"policy/{name}"][1], clean[name][1])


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
            {"layer_norm": True},
            *({"hold": 5}, {"dueling": True}, {"value_loss": 1}, {"priority": 1}),
            {"activation": "elu"},
        ),
    ],
    ids=str,
)
def test_no_setting_is_ignored(change):
    assert not np.array_equal(
        *(finished(agent=a).policy_state()[FIRST_LAYER] for a in ({}, change))
    )


def test_tasks_get_their_shares_of_the_experience():
    shares = np.array([5, 0, 2, 1.0])
    turns = finished(agent={"order": "in_turn"}, shares=shares, steps=640).replay.rows["task"]
    assert turns.view(-1).tolist() == [0] * 400 + [2] * 160 + [3] * 80
    together = finished(agent={"envs": 3}, shares=shares, steps=1500).replay.rows["task"]
    np.testing.assert_allclose(np.bincount(together.view(-1).long()) / 1500, shares / 8, atol=0.02)


def test_stored_probabilities_are_those_of_the_behaviour():
    trainer = finished(agent={"epsilon": 0.45, "warmup": 80}, steps=4000)
    probability = trainer.replay.rows["probability"].numpy()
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
    labels = {"experience/features": 0}  # kept only to label new tasks' rewards after training
    assert_same_state(
        finished(features=SMALL_ENCODER, tasks=tasks).state() | labels, clean | labels
    )
    assert not np.array_equal(finished(tasks=tasks).policy_state()[FIRST_LAYER], given[FIRST_LAYER])


def test_replay_holds_the_features_of_the_encoder_that_is_saved():
    trainer = finished(features=SMALL_ENCODER, agent={"warmup": 40})
    assert len(trainer.plan.fit_steps) == 3
    data = trainer.replay.rows
    saved = trainer.policy().features(data["obs"], data["action"], data["next_obs"])
    np.testing.assert_allclose(saved, data["features"], atol=1e-5)


def test_learned_features_explain_a_reward_that_they_never_saw():
    features = LearnedFeatures(updates=800, rounds=1)
    policy = finished(features=features, agent={"envs": 200, "warmup": 8000}, steps=8200).policy()
    data = finished(agent={"envs": 200}, seeds=(9,), steps=1000).replay.rows
    transitions = {name: data[name] for name in ("obs", "action", "next_obs")}
    assert policy.fit_task(data["features"][:, 8], **transitions).r2 > 0.98
    assert policy.fit_task(data["action"] % 2, **transitions).r2 < 0.2


def test_w_is_learned_from_rewards_alone():
    env, features = GymnasiumSettings(id="test/Ring-v0"), GivenFeatures(learn_w=True)
    assert not trainer_for(env=env, tasks=RING_TASKS, features=features).agent.weights.any()
    trainer = finished(env=env, tasks=RING_TASKS, features=features)
    np.testing.assert_allclose(trainer.policy().weights, RING_TASKS, atol=1e-4)


def test_a_policy_can_leave_a_heads_own_task_to_that_head():
    policy = trainer_for({"gpi_on_own_tasks": False}).policy()
    obs, w = np.random.default_rng(0).normal(size=(60, 6)), np.eye(12)[[2, 2, 5] * 20] * 3
    q, is_own = policy.q(obs, w), w[:, 2] > 0
    assert (q[:, 2].argmax(1) != q.max(1).argmax(1))[is_own].any()
    expected = np.where(is_own, q[:, 2].argmax(1), q.max(1).argmax(1))
    np.testing.assert_array_equal(policy.act(obs, w), expected)
    np.testing.assert_array_equal(
        policy.act(obs, "target_2"), policy.q(obs, "target_2")[:, 2].argmax(1)
    )

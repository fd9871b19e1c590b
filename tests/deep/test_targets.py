"""Each estimator, through replay and the agent, against a plain loop over what was played."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sfrl.core.estimators import ESTIMATORS, ReturnSettings
from sfrl.core.spec import Spec
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.samplers import UniformSampler
from sfrl.deep.replay.storage import Replay, transition_columns
from sfrl.deep.settings import SfdqnSettings
from sfrl.deep.targets import FADING_SHARE
from tests.support import trainer_for

RUNS, ENVS, RING, OBS, HEADS, ACTIONS, FEATURES, GAMMA = 2, 2, 6, 3, 2, 3, 2, 0.9
CPU = torch.device("cpu")


class Case:
    """Random networks, and a ring that has been given `written` steps with random endings."""

    def __init__(self, seed, written, heads=HEADS, on_policy=False, **settings):
        random = np.random.default_rng(seed)
        self.settings = SfdqnSettings(hidden=(8,), **settings)
        self.weights = random.normal(size=(RUNS, heads, FEATURES)).astype(np.float32)
        spec = Spec(np.zeros(OBS), np.ones(OBS), ACTIONS, ())
        self.agent, other = (
            Sfdqn(Blueprint(self.settings, None, spec, seeds, heads, FEATURES, None))
            for seeds in ((seed, seed + 1), (seed + 2, seed + 3))
        )
        self.agent.weights[:], self.agent.target = torch.tensor(self.weights), other.target
        self.online, self.target = self.agent.network.requires_grad_(False), other.target
        self.agent.progress[:] = FADING_SHARE / 2
        self.replay = Replay(transition_columns(OBS, FEATURES), RING, RUNS, ENVS, CPU)
        self.steps, self.ends = [], random.choice(3, (written, RUNS, ENVS), p=[0.7, 0.15, 0.15])
        obs, follows = random.normal(size=(RUNS, ENVS, OBS)), np.zeros((RUNS, ENVS))
        for end in self.ends:  # 0 goes on, 1 terminates, 2 is out of time
            action = random.integers(ACTIONS, size=end.shape)
            if on_policy:
                psi = self.target(torch.tensor(obs).float()).numpy()[:, :, 0]
                action = (psi @ self.weights[..., None]).argmax(2)[..., 0]
            step = SimpleNamespace(
                obs=obs,
                next_obs=random.normal(size=obs.shape),
                features=random.normal(size=(RUNS, ENVS, FEATURES)),
                action=action,
                discount=GAMMA * (end != 1),
                follows=follows,
                probability=random.uniform(0.05, 1, end.shape),
                task=0 * end,
            )
            self.replay.add(vars(step))
            self.steps.append(step)
            obs = np.where(end[..., None], random.normal(size=obs.shape), step.next_obs)
            follows = end == 0
        self.starts = [(t, e) for t in range(max(0, written - RING), written) for e in range(ENVS)]

    def targets(self, name, n=1, lam=None):
        """[run, start, head, feature] as the agent builds them."""
        self.agent.returns = ReturnSettings(name=name, n=n, lam=lam)
        rows = [
            [((t % RING) * RUNS + run) * ENVS + e for t, e in self.starts] for run in range(RUNS)
        ]
        return self.agent.td_target(Batch(self.replay, torch.tensor(rows))).numpy()

    def gae(self, n, lam, run, env, head, t):
        """v + Σ (γλ)^l δ, in Schulman's own form. The first v cancels the one in the first δ."""
        total, v = 0, 0
        for ahead in range(min(n, len(self.steps) - t)):
            one_step = self.plain("one_step", 1, None, run, env, head, t + ahead)
            total += (GAMMA * lam) ** ahead * (one_step - v)
            if self.ends[t + ahead, run, env]:
                break
            v = (one_step - self.steps[t + ahead].features[run, env]) / GAMMA
        return total

    def plain(self, name, n, lam, run, env, head, t):
        if name == "gae":
            return self.gae(n, lam, run, env, head, t)
        step = SimpleNamespace(**{k: x[run, env] for k, x in vars(self.steps[t]).items()})
        end = self.ends[t, run, env]
        if end == 1:
            return step.features
        x = torch.tensor(step.next_obs).float().expand(RUNS, 1, OBS)
        psi, online = (network(x)[run, 0].numpy() for network in (self.target, self.online))
        q = (online if self.settings.double else psi) @ self.weights[run, head]
        best = (q.max(0) if self.settings.target_gpi else q[head]).argmax()
        epsilon = self.settings.target_epsilon
        pi = np.eye(ACTIONS)[best] * (1 - epsilon) + epsilon / ACTIONS
        v = pi @ psi[head]
        if end == 2 or n == 1 or t + 1 == len(self.steps):
            return step.features + GAMMA * v
        a, mu = self.steps[t + 1].action[run, env], self.steps[t + 1].probability[run, env]
        c, b = {
            "n_step": lambda: (1, v),
            "lambda": lambda: (lam, v),
            "q_lambda": lambda: (lam, psi[head, a]),
            "watkins": lambda: (lam * (a == best), psi[head, a]),
            "tree_backup": lambda: (lam * pi[a], psi[head, a]),
            "fading": lambda: (lam * (pi[a] + 1) / 2, (psi[head, a] + v) / 2),
            "retrace": lambda: (lam * min(1, pi[a] / mu), psi[head, a]),
        }[name]()
        later = self.plain(name, n - 1, lam, run, env, head, t + 1)
        return step.features + GAMMA * (v + c * (later - b))


seeds, lengths, windows = st.integers(0, 9999), st.integers(1, 3 * RING), st.integers(1, RING + 2)


@pytest.mark.parametrize("name", ESTIMATORS)
@given(seeds, lengths, windows, st.floats(0, 1), st.lists(st.booleans(), min_size=4, max_size=4))
def test_estimator_matches_a_plain_loop(name, seed, written, n, lam, switches):
    gpi, double, shared, soft = switches
    epsilon = 0.3 * (soft and name != "watkins")
    case = Case(seed, written, target_gpi=gpi, double=double, shared=shared, target_epsilon=epsilon)
    n, lam = 1 if name == "one_step" else n, lam if ESTIMATORS[name].has_lam else None
    expected = [
        [
            [case.plain(name, n, lam, run, e, head, t) for head in range(HEADS)]
            for t, e in case.starts
        ]
        for run in range(RUNS)
    ]
    np.testing.assert_allclose(case.targets(name, n, lam), expected, atol=1e-5)


def same(first, second):
    return np.allclose(first, second, atol=1e-5)


@given(seeds)
def test_estimators_reduce_to_one_another(seed):
    targets = Case(seed, 9).targets
    for name, estimator in ESTIMATORS.items():
        if estimator.has_lam:
            assert same(targets(name, 4, 0), targets("one_step"))
            assert same(targets(name, 1, 0.7), targets("one_step"))
    assert same(targets("lambda", 4, 1), targets("n_step", 4))
    assert same(targets("watkins", 4, 0.7), targets("tree_backup", 4, 0.7))
    assert same(targets("watkins", 4, 0.7), targets("retrace", 4, 0.7))
    greedy = Case(seed, 9, heads=1, on_policy=True).targets
    assert same(greedy("q_lambda", 4, 0.7), greedy("lambda", 4, 0.7))


def test_estimators_differ_where_they_should():
    targets, soft = Case(0, 9).targets, Case(0, 9, target_epsilon=0.3).targets
    assert not same(targets("q_lambda", 4, 0.7), targets("lambda", 4, 0.7))
    assert not same(soft("retrace", 4, 0.7), soft("tree_backup", 4, 0.7))


@pytest.mark.parametrize("written", [2, RING, RING + 3])
def test_draws_cover_each_runs_own_rows_evenly(written):
    replay, count = Case(0, written).replay, min(written, RING) * ENVS
    sampler = UniformSampler(replay, range(RUNS), count)
    sampler.uniforms = [np.tile((np.arange(count) + 0.5) / count, (RUNS, 1))]
    assert torch.equal(sampler.batch(sampler.draw(0)).obs, *replay.contents("obs"))


@pytest.mark.parametrize("target_gpi", [True, False])
def test_target_actions_are_gpi_or_each_head_alone(target_gpi):
    agent = trainer_for({"target_gpi": target_gpi}, seeds=(0, 1)).agent
    random = np.random.default_rng(0)
    psi, weights = (np.float32(random.normal(size=x)) for x in ((2, 50, 4, 9, 12), (2, 4, 12)))
    agent.weights[:] = torch.tensor(weights)
    q = np.einsum("rbhaf,rtf->rbtha", psi, weights)
    expected = q.max(3) if target_gpi else np.einsum("rbhha->rbha", q)
    np.testing.assert_array_equal(agent.target_actions(torch.tensor(psi)), expected.argmax(-1))

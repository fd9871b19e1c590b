"""GPI's theorems, held against our own GPI on random MDPs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sfrl.core import exact, gpi
from tests.support import random_mdp

seeds = st.integers(0, 10_000)


def test_successor_representation_of_a_two_state_cycle():
    swap = np.array([[0.0, 1], [1, 0]])
    expected = np.array([[4, 2], [2, 4]]) / 3
    np.testing.assert_allclose(exact.successor_representation(swap, 0.5), expected)


@given(seeds)
def test_optimal_psi_gives_the_values_of_value_iteration(seed):
    mdp, w = random_mdp(seed), np.array([1.0, -0.5])
    q = np.zeros((5, 3))
    for _ in range(200):
        q = mdp.features @ w + mdp.gamma * mdp.transitions @ q.max(1)
    np.testing.assert_allclose(mdp.psi(mdp.optimal_policy(w)) @ w, q, atol=1e-9)


def improved_q(mdp, psi, w, epsilon, random):
    """The true Q of GPI over ψ [state, head, action, feature] whose values are off by ε."""
    q = gpi.q_values(psi, w)
    actions = gpi.improve(q + epsilon * random.choice([-1, 1], q.shape))
    return mdp.psi(actions) @ w


@given(seeds, st.sampled_from([0, 0.01, 0.2]))
def test_theorem_1_gpi_is_no_worse_than_any_source(seed, epsilon):
    mdp, random = random_mdp(seed), np.random.default_rng(seed)
    psi = np.stack([mdp.psi(policy) for policy in random.integers(3, size=(3, 5))], axis=1)
    w = random.normal(size=2)
    floor = (psi @ w).max(1) - exact.improvement_bound(epsilon, mdp.gamma)
    assert (improved_q(mdp, psi, w, epsilon, random) >= floor - 1e-9).all()


@given(seeds, st.sampled_from([0, 0.01]), st.sampled_from([0, 0.01, 1]))
def test_theorem_2_gpi_is_near_optimal_near_a_source(seed, epsilon, offset):
    mdp, random = random_mdp(seed), np.random.default_rng(seed)
    sources = random.normal(size=(3, 2))
    psi = np.stack([mdp.psi(mdp.optimal_policy(w)) for w in sources], axis=1)
    w = sources[1] + offset * random.normal(size=2)
    gap = mdp.psi(mdp.optimal_policy(w)) @ w - improved_q(mdp, psi, w, epsilon, random)
    assert gap.max() <= exact.transfer_bound(w, sources, mdp.features, epsilon, mdp.gamma) + 1e-9


def test_the_bounds_by_hand():
    assert exact.improvement_bound(0.1, 0.9) == pytest.approx(2)
    sources, features = np.array([[3.0, 4], [30, 40]]), np.array([[0.0, 2], [1, 0]])
    assert exact.transfer_bound(np.zeros(2), sources, features, 1, 0.5) == pytest.approx(44)

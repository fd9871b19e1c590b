"""Exact successor features and GPI's two guarantees, for MDPs small enough to tabulate."""

from dataclasses import dataclass

import numpy as np

from sfrl.core.state import Array


def successor_representation(transitions: Array, gamma: float) -> Array:
    """M = (I − γT)⁻¹ of a Markov chain T [state, state], so that V = MR."""
    return np.linalg.inv(np.eye(len(transitions)) - gamma * transitions)


@dataclass(frozen=True)
class Mdp:
    """A finite MDP. What a row of `transitions` lacks of summing to 1 is the chance of ending."""

    transitions: Array  # [state, action, next state]
    features: Array  # [state, action, feature], the expected φ
    gamma: float

    def psi(self, policy: Array) -> Array:
        """ψ [state, action, feature] of actions [state] or probabilities [state, action]."""
        if policy.ndim == 1:
            policy = np.eye(self.features.shape[1])[policy]
        chain = np.einsum("sa,sat->st", policy, self.transitions)
        expected = np.einsum("sa,saf->sf", policy, self.features)
        state_psi = successor_representation(chain, self.gamma) @ expected
        psi: Array = self.features + self.gamma * self.transitions @ state_psi
        return psi

    def optimal_policy(self, w: Array) -> Array:
        """The best actions [state] for the task w [feature], by policy iteration."""
        states = np.arange(len(self.features))
        policy = np.zeros_like(states)
        while True:
            q = self.psi(policy) @ w
            # Without a margin, rounding could swap tied actions for ever.
            better = q.max(1) > q[states, policy] + 1e-12 * np.abs(q).max()
            if not better.any():
                return policy
            policy = np.where(better, q.argmax(1), policy)


def improvement_bound(epsilon: float, gamma: float) -> float:
    """Theorem 1: the most by which GPI falls below max_i Q_i, if each Q_i is known within ε."""
    return 2 * epsilon / (1 - gamma)


def transfer_bound(
    w: Array, sources: Array, features: Array, epsilon: float, gamma: float
) -> float:
    """Theorem 2: the most by which GPI over the optimal policies of `sources` falls below Q*.

    Shapes: w [feature], `sources` [task, feature], and every φ as `features` [..., feature].
    """
    distance = np.linalg.norm(sources - w, axis=-1).min()
    largest = np.linalg.norm(features, axis=-1).max()
    return improvement_bound(float(largest * distance + epsilon), gamma)

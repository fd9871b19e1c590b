"""A policy as the player of evaluation episodes."""

import numpy as np

from sfrl.core.gpi import Offer, improve
from sfrl.core.state import Array
from sfrl.envs.base import BatchEnv
from sfrl.policy import Policy


class PolicyController:
    """Plays one task of `weights` [group, feature] per group: by GPI, or by one of `heads` each."""

    def __init__(self, policy: Policy, weights: Array, heads: Array | None = None) -> None:
        self._policy, self.weights, self.heads = policy, weights.astype(np.float32), heads
        self._followed: Array | None = None

    def __call__(self, env: BatchEnv, obs: Array, groups: Array) -> Array:
        q = (offer := self._offer(obs, groups)).q
        if self.heads is None:
            actions, offered = self._policy.choose(q, self.weights[groups]), q.shape[1]
            heads = q[np.arange(len(q)), :, actions].argmax(1)
        else:
            actions, offered, heads = improve(q), len(self._policy.weights), self.heads[groups]
        if self._followed is None:
            self._followed = np.zeros((len(self.weights), offered))
        np.add.at(self._followed, (groups, heads), 1)
        return offer.take(actions)

    def _offer(self, obs: Array, groups: Array) -> Offer:
        policy, w = self._policy, self.weights[groups]
        if self.heads is None:
            return policy.on_offer(policy.q(obs, w))
        return policy.on_offer(policy.head_q(obs, w, self.heads[groups])[:, None])

    def followed(self) -> Array:
        """[group, head] the share of the steps so far on which each head gave the action."""
        assert self._followed is not None
        shares: Array = self._followed / self._followed.sum(1, keepdims=True)
        return shares

    def predicted(self, starts: Array) -> Array:
        """[group] the discounted return that it expects from `starts` [group, episode, obs]."""
        groups = np.arange(len(starts))
        values = [self._offer(obs, groups).q.max((1, 2)) for obs in starts.transpose(1, 0, 2)]
        return np.asarray(np.mean(values, axis=0, dtype=float))

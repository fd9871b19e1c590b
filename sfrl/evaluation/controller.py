"""A policy as the player of evaluation episodes."""

import numpy as np

from sfrl.core.gpi import Offer
from sfrl.core.state import Array
from sfrl.envs.base import BatchEnv
from sfrl.policy import Policy


class PolicyController:
    """Plays one task of `weights` [group, feature] per group: by GPI, or by one of `heads` each."""

    def __init__(self, policy: Policy, weights: Array, heads: Array | None = None) -> None:
        self._policy, self.weights, self.heads = policy, weights.astype(np.float32), heads
        self._followed: Array | None = None

    def __call__(self, env: BatchEnv, obs: Array, groups: Array) -> Array:
        q = (offer := self._offer(obs, self.weights[groups])).q
        if self._followed is None:
            self._followed = np.zeros((len(self.weights), q.shape[1]))
        if self.heads is None:
            actions = self._policy.choose(q, self.weights[groups])
            heads = q[np.arange(len(q)), :, actions].argmax(1)
        else:
            heads = self.heads[groups]
            actions = q[np.arange(len(q)), heads].argmax(1)
        np.add.at(self._followed, (groups, heads), 1)
        return offer.take(actions)

    def _offer(self, obs: Array, w: Array) -> Offer:
        """A head plays alone even if it is not on offer to GPI."""
        policy = self._policy
        q = policy.q(obs, w)
        if self.heads is not None and policy.has_psi and q.shape[1] != len(policy.weights):
            q = np.vecdot(policy.psi(obs), w[:, None, None])
        return policy.on_offer(q)

    def followed(self) -> Array:
        """[group, head] the share of the steps so far on which each head gave the action."""
        assert self._followed is not None
        shares: Array = self._followed / self._followed.sum(1, keepdims=True)
        return shares

    def predicted(self, starts: Array) -> Array:
        """[group] the discounted return that it expects from `starts` [group, episode, obs]."""
        values = []
        for obs in starts.transpose(1, 0, 2):
            q = self._offer(obs, self.weights).q
            if self.heads is not None:
                q = np.take_along_axis(q, self.heads[:, None, None], 1)
            values.append(q.max((1, 2)))
        return np.asarray(np.mean(values, axis=0, dtype=float))

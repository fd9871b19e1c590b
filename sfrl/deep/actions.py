"""What the action axis of ψ and Q means: whole actions, or each joint's choices in turn."""

import math
from collections.abc import Callable
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from sfrl.core.actions import has_polynomials
from sfrl.core.spec import Spec

GpiRule = Callable[[Tensor], Tensor]
"""How good each action is [..., action], from Q [..., policy, action]."""

TERM_GAINS = (0.2, 0.5, 0.25, 0.05)
"""How fast a joint's level, slope, curvature and each finer term are learned."""


class WholeActions:
    """An action is one number, and has its own entry on the action axis."""

    gain = 1.0
    """What a network's entries are multiplied by."""
    basis: Tensor | None = None
    """[term, choice] if the network gives each joint's entries as the terms of a polynomial."""

    def __init__(self, spec: Spec) -> None:
        self._outputs = spec.actions
        self.random_chance = 1 / math.prod(spec.joints or [spec.actions])
        """That of any one action, under random play."""

    def at(self, psi: Tensor, action: Tensor) -> Tensor:
        """ψ [..., head, feature] at `action` [..., head or 1, *action_shape]."""
        return _entries(psi, action.unsqueeze(-1)).squeeze(-2)

    def mean(self, psi: Tensor) -> Tensor:
        """ψ [..., feature] of a random action, from ψ [..., action, feature]."""
        return psi.mean(-2)

    def same(self, action: Tensor, other: Tensor) -> Tensor:
        return action == other

    def one_hot(self, action: Tensor) -> Tensor:
        """[..., action] which entries `action` [..., *action_shape] stands for."""
        return action.unsqueeze(-1) == torch.arange(self._outputs, device=action.device)

    def greedy(self, q: Tensor) -> Tensor:
        """The best action [..., *action_shape] under one policy's Q [..., action]."""
        return q.max(-1).indices

    def improve(self, q: Tensor, rule: GpiRule) -> Tensor:
        """The action [..., *action_shape] that GPI takes, from Q [..., policy, action]."""
        return self.greedy(rule(q))


class PerJoint(WholeActions):
    """An action is a number for each joint, and its ψ is the mean of those joints' entries.

    So the best action of a policy is found joint by joint, at a cost that is linear in the joints.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._joints = len(spec.joints)
        # The mean divides each joint's effect by their number, and it would be learned that slowly.
        self.gain = 2 * self._joints**0.5
        self._blocks = [(len(list(alike)), size) for size, alike in groupby(spec.joints)]
        if has_polynomials(spec.action_space, spec.joints):
            self.basis = _polynomials(spec.joints[0])

    def at(self, psi: Tensor, action: Tensor) -> Tensor:
        return _entries(psi, action + self._starts(psi.device)).mean(-2)

    def mean(self, psi: Tensor) -> Tensor:
        return torch.cat([x.mean(-1) for x in self._by_joint(psi.mT)], -1).mean(-1)

    def same(self, action: Tensor, other: Tensor) -> Tensor:
        return (action == other).all(-1)

    def one_hot(self, action: Tensor) -> Tensor:
        chosen = action.new_zeros(*action.shape[:-1], self._outputs, dtype=torch.bool)
        return chosen.scatter(-1, action + self._starts(action.device), True)

    def greedy(self, q: Tensor) -> Tensor:
        return torch.cat([x.max(-1).indices for x in self._by_joint(q)], -1)

    def improve(self, q: Tensor, rule: GpiRule) -> Tensor:
        values, candidates = self.candidates(q)
        best = rule(values).max(-1).indices
        return candidates.take_along_dim(best[..., None, None], -2).squeeze(-2)

    def candidates(self, q: Tensor) -> tuple[Tensor, Tensor]:
        """Each policy's best action [..., candidate, joint], after Q [..., policy, candidate].

        The best of all actions under any policy is among them, so GPI over them is exact.
        """
        candidates = self.greedy(q)
        entries = (candidates + self._starts(q.device)).flatten(-2).unsqueeze(-2)
        values = q.gather(-1, entries.expand(*q.shape[:-1], -1))
        return values.unflatten(-1, (-1, self._joints)).mean(-1), candidates

    def _by_joint(self, x: Tensor) -> list[Tensor]:
        """From [..., action] to a [..., joint, choice] for each stretch of like joints."""
        parts = x.split_with_sizes([joints * size for joints, size in self._blocks], -1)
        return [part.unflatten(-1, block) for part, block in zip(parts, self._blocks, strict=True)]

    def _starts(self, device: torch.device) -> Tensor:
        """[joint] its first entry. Made on the device, since a graph cannot hold an upload."""
        sizes = torch.cat([torch.full((n,), size, device=device) for n, size in self._blocks])
        return sizes.cumsum(0) - sizes


def actions_of(spec: Spec) -> WholeActions:
    return PerJoint(spec) if spec.joints else WholeActions(spec)


def _polynomials(choices: int) -> Tensor:
    """[term, choice] orthogonal over a grid, so that one value teaches its neighbours."""
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, choices), choices - 1)
    columns, triangle = np.linalg.qr(powers)
    gains = np.take(TERM_GAINS, range(choices), mode="clip")
    signed = np.copysign(gains * choices**0.5, triangle.diagonal())
    return torch.tensor((columns * signed).T, dtype=torch.float32)


def _entries(psi: Tensor, index: Tensor) -> Tensor:
    """[..., entry, feature] of ψ [..., action, feature], at `index` [..., entry]."""
    *leading, actions, features = psi.shape
    # Copying whole rows is several times faster than `gather`.
    starts = torch.arange(0, math.prod(leading) * actions, actions, device=psi.device)
    rows = (starts.view(*leading, 1) + index).reshape(-1)
    return psi.reshape(-1, features).index_select(0, rows).view(*leading, -1, features)

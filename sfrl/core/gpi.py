"""Generalised policy improvement."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from sfrl.core.state import Array

if TYPE_CHECKING:
    from torch import Tensor

Values = TypeVar("Values", Array, "Tensor")


def q_values(psi: Values, w: Values) -> Values:
    """Q [..., head, action] = ψ [..., head, action, feature] · w [..., feature]."""
    *batch, heads, actions, features = psi.shape
    q: Values = psi.reshape(*batch, heads * actions, features) @ w[..., None]
    return q.reshape(*q.shape[:-2], heads, actions)


def improve(q: Values) -> tuple[Values, Values]:
    """argmax_a max_i Q_i(s, a) of [..., head, action]: the action [...] and the head behind it."""
    *batch, heads, actions = q.shape
    best = q.reshape(*batch, heads * actions).argmax(-1)
    return best % actions, best // actions


def target_actions(psi: Tensor, weights: Tensor, gpi: bool) -> Tensor:
    """Each head's greedy action under its own w: over all heads with `gpi`, else over itself.

    Args:
        psi: [run, batch, head, action, feature].
        weights: [run, head, feature].

    Returns:
        [run, batch, head].
    """
    runs, batch, heads, actions, features = psi.shape
    if not gpi:
        own = psi.transpose(1, 2).reshape(runs, heads, -1, features)
        q = (weights.unsqueeze(2) @ own.mT).view(runs, heads, batch, actions)
        return q.argmax(3).mT
    q = psi.reshape(runs, -1, features).bmm(weights.mT).view(runs, batch, heads, actions, heads)
    # On a CPU, max is ten times faster than argmax along an inner axis.
    return q.amax(2).max(2).indices

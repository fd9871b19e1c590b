"""Generalised policy improvement."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from sfrl.core.state import Array

if TYPE_CHECKING:
    from torch import Tensor

Values = TypeVar("Values", Array, "Tensor")


def q_values(psi: Values, w: Values) -> Values:
    """Q_i(s, a) = ψ_i(s, a)·w: [..., head, action, feature] and [..., feature] to [..., head, action]."""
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
    if not gpi:
        return (psi * weights[:, None, :, None]).sum(-1).argmax(-1)
    q = psi.flatten(1, 3).bmm(weights.mT).view(*psi.shape[:4], -1)
    # On a CPU, max is ten times faster than argmax along an inner axis.
    return q.amax(2).max(2).indices

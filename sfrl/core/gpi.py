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

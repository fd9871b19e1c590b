"""Generalised policy improvement."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from sfrl.core.state import Array

if TYPE_CHECKING:
    from torch import Tensor

Values = TypeVar("Values", Array, "Tensor")


class Offer(NamedTuple):
    """The actions that GPI chooses among, and every policy's value for each."""

    q: Array  # [batch, policy, candidate]
    candidates: Array | None = None  # [batch, candidate, joint]; by default, all actions in order

    def take(self, chosen: Array) -> Array:
        """The actions [batch, *action_shape] of the `chosen` [batch] candidates."""
        return (
            chosen if self.candidates is None else self.candidates[np.arange(len(chosen)), chosen]
        )


def q_values(psi: Values, w: Values) -> Values:
    """Q [..., head, action] = ψ [..., head, action, feature] · w [..., feature]."""
    *batch, heads, actions, features = psi.shape
    q: Values = psi.reshape(*batch, heads * actions, features) @ w[..., None]
    return q.reshape(*q.shape[:-2], heads, actions)


def directions(w: Array) -> Array:
    """Tasks [..., feature] whose largest weight is ±1: GPI plays every positive multiple alike."""
    sizes = np.abs(w).max(-1, keepdims=True)
    scaled: Array = w / np.where(sizes > 0, sizes, 1)
    return scaled


def improve(q: Array) -> Array:
    """The action [...] that is argmax_a max_i Q_i(s, a), of Q [..., head, action]."""
    best: Array = q.reshape(*q.shape[:-2], q.shape[-2] * q.shape[-1]).argmax(-1) % q.shape[-1]
    return best

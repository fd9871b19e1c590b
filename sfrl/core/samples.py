"""Transitions in no order, and ways to choose a few of them."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array

GOLDEN_RATIO = (5**0.5 - 1) / 2
SAME_POINT = 1e-10
"""A squared distance below this share of the points' squared size is float32's rounding."""


class Samples(NamedTuple):
    obs: Array
    action: Array
    next_obs: Array
    features: Array  # the environment's φ, NaN or empty where it is not known
    terminated: Array

    def thinned(self, count: int) -> "Samples":
        """At most `count` of them."""
        return self.select(evenly(len(self.obs), count))

    def select(self, chosen: Array) -> "Samples":
        return Samples(*(column[chosen] for column in self))


def evenly(total: int, count: int) -> Array:
    """At most `count` different numbers below `total`, in no rhythm that copies could share."""
    edges = np.arange(min(count, total) + 1) * total // max(1, min(count, total))
    offsets = np.diff(edges) * golden_fractions(np.arange(len(edges) - 1))
    chosen: Array = edges[:-1] + offsets.astype(np.int64)
    return chosen


def golden_fractions(numbers: Array) -> Array:
    """Points that fill [0, 1) evenly, over any stretch or stride of `numbers`."""
    fractions: Array = numbers * GOLDEN_RATIO % 1
    return fractions


def far_apart(points: Array, count: int) -> Array:
    """The numbers of `count` of `points` [sample, width], each the farthest from those before.

    Where fewer differ, those are repeated in turn: rounding alone would choose any more.
    """
    chosen, nearest, sizes = [0], np.full(len(points), np.inf), (points**2).sum(1)
    for _ in range(count - 1):
        last = chosen[-1]
        nearest = np.minimum(nearest, sizes - 2 * points @ points[last] + sizes[last])
        if nearest.max() <= SAME_POINT * sizes.max():
            break
        chosen.append(int(nearest.argmax()))
    return np.resize(chosen, count)

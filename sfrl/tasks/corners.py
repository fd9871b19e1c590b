"""Where a library of policies may fall furthest short: SFOLS (Alegre et al. 2022).

A task is a mixture m ≥ 0 of the listed ones, with Σ m = 1. A policy's values on those are a vector
v, so the library is worth max_i v_i·m. That is lowest, against the optimum, at a corner.
"""

import numpy as np

from sfrl.core.state import Array

MAX_CORNERS = 200
"""Of more corners than this, only an even sample is weighed."""


def corner_weights(values: Array) -> Array:
    """The mixtures [corner, task] at the vertices of max_i `values`[i]·m, for [policy, task]."""
    from scipy.spatial import HalfspaceIntersection

    free = values.shape[1] - 1  # the last share follows from the others
    values = (values - values.min()) / (np.ptp(values) or 1)
    # Each row is a·(m, u) + b ≤ 0: u is above every policy and below 2, and m is a mixture.
    above = np.c_[values[:, :-1] - values[:, -1:], -np.ones(len(values)), values[:, -1]]
    positive = np.c_[-np.eye(free), np.zeros((free, 2))]
    bounds = [[1] * free + [0, -1], [0] * free + [1, -2]]
    inside = np.append(np.full(free, 1 / (free + 1)), 1.5)
    halfspaces = np.vstack([above, positive, bounds])
    vertices = HalfspaceIntersection(halfspaces, inside, qhull_options="QJ").intersections
    shares = vertices[vertices[:, -1] < 1.5, :-1]
    mixtures = np.c_[shares, 1 - shares.sum(1)].clip(0).round(6)
    return np.unique(mixtures / mixtures.sum(1, keepdims=True), axis=0)


def possible_gain(mixture: Array, values: Array, tried: Array) -> float:
    """The most that any policy can add at `mixture` [task], if the library is best at `tried`.

    The optimum is convex in the task, so it lies below every blend of the `tried` [task, task].
    """
    from scipy.optimize import linprog

    bound = linprog((tried @ values.T).max(1), A_eq=tried.T, b_eq=mixture).fun
    return float(bound - (values @ mixture).max())


def next_tasks(values: Array, tried: Array, count: int, tolerance: float) -> Array:
    """Up to `count` corners [corner, task] where over `tolerance` may be gained, best first."""
    corners = corner_weights(values)
    corners = corners[:: 1 + len(corners) // MAX_CORNERS]
    gains = np.array([possible_gain(corner, values, tried) for corner in corners])
    order = np.argsort(-gains, kind="stable")
    return corners[order[gains[order] > tolerance][:count]]


def needed_policies(values: Array, fixed: int, tolerance: float) -> Array:
    """[policy] which are best somewhere by over `tolerance`. The first `fixed` always stay."""
    needed = np.ones(len(values), bool)
    for index in reversed(range(fixed, len(values))):
        needed[index] = False
        corners = corner_weights(values[needed])
        lead = corners @ values[index] - (corners @ values[needed].T).max(1)
        needed[index] = lead.max() > tolerance
    return needed

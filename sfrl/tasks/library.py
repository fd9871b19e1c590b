"""Which tasks get a head."""

import numpy as np

from sfrl.core.state import Array


def reward_coordinates(weights: Array, features: Array) -> Array:
    """Map tasks [..., feature] to points whose distances are √E[(φ·(w − w′))²].

    The mean is over `features` [sample, feature]. Unlike ‖w − w′‖, this tells one-hot tasks apart.
    """
    factor = np.linalg.qr(features.astype(np.float64), mode="r") / np.sqrt(len(features))
    points: Array = weights @ factor.T
    return points


def reward_distances(weights: Array, others: Array, features: Array) -> Array:
    """The reward distance [task, other] between two sets of tasks."""
    from scipy.spatial.distance import cdist

    points = reward_coordinates(np.concatenate([weights, others]), features)
    distances: Array = cdist(points[: len(weights)], points[len(weights) :])
    return distances


def slot_for(w: Array, stored: Array, limit: int | None, min_distance: float) -> int | None:
    """Where Theorem 2's rule puts a new task w among those `stored` [task, feature].

    None if one of them is within `min_distance`. Otherwise the next free slot or, in a full
    library, the nearest task's.
    """
    if len(stored) == 0:
        return 0
    distances = np.linalg.norm(stored - w, axis=-1)
    if distances.min() <= min_distance:
        return None
    return len(stored) if limit is None or len(stored) < limit else int(distances.argmin())


def blend(weights: Array, features: Array, neighbours: int, repulsion: float) -> Array:
    """New tasks [task, neighbours + 1, feature] for each of `weights` [task, feature].

    A task is averaged with each of its nearest `neighbours`, which fills the gaps between tasks,
    and pushed away from its farthest, w_i − repulsion · w_j, which reaches beyond them.
    """
    order = reward_distances(weights, weights, features).argsort(1, kind="stable")
    between = (weights[:, None] + weights[order[:, 1 : neighbours + 1]]) / 2
    beyond = weights - repulsion * weights[order[:, -1]]
    return np.concatenate([between, beyond[:, None]], axis=1)

"""A task's weights from its rewards."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array


class TaskFit(NamedTuple):
    w: Array  # [feature]
    r2: float  # near 1 when the features can express the task


def fit_weights(features: Array, reward: Array, ridge: float = 0.0) -> TaskFit:
    """Minimise mean((φ·w − r)²) + ridge · ‖w‖², for φ [sample, feature] and r [sample].

    R² is leave-one-out, so a fit that only memorises a few samples does not look good.
    """
    features, reward = features.astype(np.float64), reward.astype(np.float64)
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    # Features arrive as float32: directions below that precision are rounding noise.
    rank = np.count_nonzero(singular > 1e-6 * singular[0])
    left, singular, right = left[:, :rank], singular[:rank], right[:rank]
    shrinkage = singular**2 / (singular**2 + ridge * len(reward))
    w = right.T @ (shrinkage / singular * (left.T @ reward))

    leverage = left**2 @ shrinkage
    error = reward - features @ w
    # A sample that alone fixes a direction is predicted as 0 by all the others.
    alone = leverage > 1 - 1e-9
    left_out = np.where(alone, reward, error / np.where(alone, 1, 1 - leverage))
    # A constant reward has no variance, so its size stands in.
    spread = reward.var() if np.ptp(reward) > 0 else np.mean(reward**2) or 1.0
    return TaskFit(w, float(1 - np.mean(left_out**2) / spread))

"""A task's weights from its rewards."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array


class TaskFit(NamedTuple):
    w: Array  # [feature]
    r2: float  # near 1 when the features can express the task


def fit_weights(features: Array, reward: Array, ridge: float = 0.0) -> TaskFit:
    """Minimise mean((φ·w − r)²) + ridge · ‖w‖², for φ [sample, feature] and r [sample].

    Without a ridge, the features' units do not change the fitted rewards. R² is leave-one-out, so
    a fit that only memorises a few samples does not look good. Rewards that are all 0 have none.
    """
    features, reward = features.astype(np.float64), reward.astype(np.float64)
    samples, width = features.shape
    rows = np.vstack([features, np.sqrt(ridge * samples) * np.eye(width)]) if ridge else features
    sizes = np.linalg.norm(rows, axis=0)
    sizes[sizes == 0] = np.inf  # a feature that never fires gets the weight 0
    left, singular, right = np.linalg.svd(rows / sizes, full_matrices=False)
    # Features arrive as float32: directions below that precision are rounding noise.
    rank = np.count_nonzero(singular > 1e-6 * singular[0])
    left, singular, right = left[:samples, :rank], singular[:rank], right[:rank]
    w = right.T @ (left.T @ reward / singular) / sizes
    if not reward.any():
        return TaskFit(w, np.nan)

    leverage = (left**2).sum(1)
    error = reward - features @ w
    # A sample that alone fixes a direction is predicted as 0 by all the others.
    alone = leverage > 1 - 1e-9
    left_out = np.where(alone, reward, error / np.where(alone, 1, 1 - leverage))
    # A constant reward has no variance, so its size stands in.
    spread = reward.var() if np.ptp(reward) > 0 else np.mean(reward**2)
    return TaskFit(w, float(1 - np.mean(left_out**2) / spread))

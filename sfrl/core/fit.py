"""A task's weights from its rewards."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array

ROUNDING = 1e-6
"""Features arrive as float32: directions this much below the largest are rounding noise."""
UNUSUAL_SHARE = 0.25
"""The share of the emphasis that goes by how far a reward is from the usual one."""
RIDGE_FACTORS = np.logspace(0, 7, 29)


class TaskFit(NamedTuple):
    w: Array  # [feature]
    r2: float  # near 1 when the features can express the task
    coverage: float = np.nan  # the share of the run's experience on which w is no extrapolation


def fit_weights(
    features: Array,
    reward: Array,
    ridge: float = 0.0,
    prior: Array | None = None,
    experience: Array | None = None,
) -> TaskFit:
    """Minimise mean((φ·w − r)²) + ridge · ‖w‖², for φ [sample, feature] and r [sample].

    Without a ridge, the features' units do not change the fitted rewards.

    A `prior` [feature, feature] is for features that only approximate the reward. The penalty is
    then on u in w = prior @ u, it is raised as far as makes the rewards likeliest, and the mean is
    weighted by `emphasis_of`.

    R² is leave-one-out, so a fit that only memorises a few samples does not look good. Rewards that
    are all 0 have none. Coverage is the share of `experience` [sample, feature] whose leverage is
    no higher than some sample's, which is the usual test for extrapolation.
    """
    features, reward = features.astype(np.float64), reward.astype(np.float64)
    samples, width = features.shape
    emphasis = np.ones(samples) if prior is None else emphasis_of(reward)
    variance = np.average((reward - np.average(reward, weights=emphasis)) ** 2, weights=emphasis)
    spread = variance if np.ptp(reward) > 0 else reward[0] ** 2  # a constant's size stands in
    features, reward = features * emphasis[:, None] ** 0.5, reward * emphasis**0.5
    sizes = np.linalg.norm(features, axis=0)
    units = np.ones(width) if ridge else 1 / np.where(sizes > 0, sizes, 1)
    basis = prior if ridge and prior is not None else np.diag(units)
    left, singular, right = np.linalg.svd(features @ basis, full_matrices=False)
    rank = np.count_nonzero(singular > (0 if ridge else ROUNDING * singular[0]))
    left, singular, right = left[:, :rank], singular[:rank], right[:rank]
    penalty = ridge * samples
    if ridge and prior is not None and reward.any():
        penalty = _likeliest(penalty * RIDGE_FACTORS, left, singular, reward)
    gain = singular / (singular**2 + penalty)
    w = basis @ (right.T @ (left.T @ reward * gain)) * (sizes > 0)

    leverage, coverage = left**2 @ (singular * gain), np.nan
    if experience is not None:
        rows = experience @ basis
        along = rows @ right.T
        unseen = ((rows - along @ right) ** 2).sum(1)
        least = penalty or (10 * ROUNDING * singular.max(initial=1e-30)) ** 2
        theirs = along**2 @ (gain / singular) + unseen / least
        coverage = float(np.mean(theirs <= 1.001 * (leverage / emphasis).max()))
    error = _left_out_error(reward, reward - features @ w, leverage)
    return TaskFit(w, float(1 - error / spread) if spread else np.nan, coverage)


def emphasis_of(reward: Array) -> Array:
    """[sample] how much each reward counts, on average 1. A rare one must not be lost as noise."""
    unusual = np.abs(reward - np.median(reward)) + 1e-30
    emphasis: Array = 1 - UNUSUAL_SHARE + UNUSUAL_SHARE * unusual / unusual.mean()
    return emphasis


def _likeliest(penalties: Array, left: Array, singular: Array, reward: Array) -> float:
    """By the marginal likelihood of Gaussian weights and noise, at their best common scale."""
    along = left.T @ reward
    growth = 1 + singular**2 / penalties[:, None]
    unexplained = ((reward - left @ along) ** 2).sum() + (along**2 / growth).sum(1)
    return float(penalties[(len(reward) * np.log(unexplained) + np.log(growth).sum(1)).argmin()])


def _left_out_error(reward: Array, error: Array, leverage: Array) -> float:
    # A sample that alone fixes a direction is predicted as 0 by all the others.
    alone = leverage > 1 - 1e-9
    return float(np.mean(np.where(alone, reward, error / np.where(alone, 1, 1 - leverage)) ** 2))

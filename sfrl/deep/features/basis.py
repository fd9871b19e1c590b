"""From predicted rewards to features, for one run and on the host.

A new task is taken to be like the trained ones, but centred anywhere that the agent has been. So
φ̃ is the principal components of the distances to such centres, and the size of each component is
the prior on its weight.
"""

from typing import NamedTuple

import numpy as np

from sfrl.core.samples import evenly, far_apart
from sfrl.core.state import Array
from sfrl.core.streams import generator

CONSTANT = 30.0
"""The last feature. It is large so that a reward's offset hardly turns the direction of its w."""
FREE = 100.0
"""The prior of a weight that is not to be held back."""
CODE_VARIANCE = 0.1
"""The part that the training tasks' own rewards have in the prior, beside 1 for the distances."""
OWN_SIZE = 0.75
"""A component keeps this power of its size in φ̃, and its weight's prior takes the rest."""
LEAST_RELEVANCE = 0.1
MOST_FLAGS, LEAST_SPEED = 1024, 0.01
NEIGHBOUR_SAMPLES, NEIGHBOUR_NOISE = 1024, 0.05


class Places(NamedTuple):
    """A transition's place is [rewards @ components, next observation @ sight]."""

    components: Array  # [task, code]
    sight: Array  # [obs, view]
    centres: Array  # [centre, code + view]


def find_places(
    like: Places, rewards: Array, obs: Array, next_obs: Array, relevance: Array
) -> Places:
    """Of predicted `rewards` [sample, task] and standardised observations, in `like`'s sizes.

    The rewards hold just what tasks depend on, so they are the better measure of distance wherever
    they tell places apart. As far as they do not, the observation counts, by its `relevance` [obs].
    """
    view = float(np.clip(3 * (_unexplained(rewards) - 0.05), 0, 0.998))
    components = _principal(rewards, like.components.shape[1]) * (1 - view) ** 0.5
    sight = _sight(obs, next_obs, relevance, like.sight.shape[1]) * view**0.5
    points = np.hstack([rewards @ components, next_obs @ sight])
    return Places(components, sight, points[far_apart(points, len(like.centres))])


def find_projection(code: Array, distances: Array, before: Array) -> tuple[Array, Array]:
    """The matrix from [code, distances, 1] to φ̃ [width], and `fit_weights`'s prior [width, width].

    `code` is [sample, code], `distances` [sample, centre], and `before` the last φ̃ [sample, width].
    """
    columns, width = np.hstack([code, distances]), before.shape[1]
    mean = columns.mean(0)
    is_code = np.arange(len(mean)) < code.shape[1]
    # By its deviation alone, a sparse reward would tower over the distances.
    code_size = max(_size(code), np.ptp(code, axis=0).max() / 4)
    sizes = np.where(is_code, CODE_VARIANCE**0.5 / code_size, 1 / _size(distances))
    centred = (columns - mean) * sizes
    # The training tasks' rewards are kept whole, as far as they leave room for the distances.
    kept = sizes * np.where(np.arange(len(mean)) < min(code.shape[1], width // 2), 1e3, 1)
    _, singular, right = np.linalg.svd((columns - mean) * kept, full_matrices=False)
    rank = np.count_nonzero(singular[: width - 1] > 1e-5 * len(columns) ** 0.5)
    to_basis = kept[:, None] * right[:rank].T / singular[:rank]
    # Within that basis, the principal components at their true sizes.
    turn, singular, _ = np.linalg.svd(((columns - mean) @ to_basis).T @ centred)
    size = singular / len(columns) ** 0.5
    to_components = np.zeros((len(mean), width - 1))
    to_components[:, :rank] = _signed(to_basis @ turn) * len(columns) ** 0.5 * size**OWN_SIZE
    mixing = _mixing((columns - mean) @ to_components, before[:, :-1])
    projection, prior = np.zeros((len(mean) + 1, width)), np.zeros((width, width))
    projection[:-1, :-1] = to_components @ mixing
    prior[:-1, :rank] = mixing[:rank].T * size ** (1 - OWN_SIZE)
    projection[-1] = -mean @ projection[:-1]
    projection[-1, -1], prior[-1, -1] = CONSTANT, FREE
    return projection, prior


def _sight(obs: Array, next_obs: Array, relevance: Array, count: int) -> Array:
    """[obs, count] the main directions of the observations [sample, obs], as far as they matter."""
    weights = relevance / max(relevance.max(), 1e-30) + LEAST_RELEVANCE
    low, high = next_obs.min(0), next_obs.max(0)
    is_flag = ((next_obs == low) | (next_obs == high)).all(0) & (low < high)
    if not 0 < is_flag.sum() <= MOST_FLAGS:
        return weights[:, None] * _principal(next_obs * weights, count)
    slow = _slow_directions(obs[:, is_flag], next_obs[:, is_flag]) * weights[is_flag].max()
    weights[is_flag] = 0
    mixed = _principal(np.hstack([next_obs * weights, next_obs[:, is_flag] @ slow]), count)
    sight: Array = weights[:, None] * mixed[: len(weights)]
    sight[is_flag] = slow @ mixed[len(weights) :]
    return sight


def _slow_directions(flags: Array, next_flags: Array) -> Array:
    """Mixtures [flag, direction] of flags [sample, flag], each the larger the slower it changes.

    One-hot states are all equally far apart. In these directions, neighbours are near each other.
    """
    both = np.vstack([flags, next_flags])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(both.T)))
    varies = variances > 1e-6 * variances[-1]
    whitening = axes[:, varies] / variances[varies] ** 0.5
    change = (next_flags - flags) @ whitening
    speeds, turn = np.linalg.eigh(change.T @ change / len(change))
    speeds = speeds.clip(LEAST_SPEED)
    slow: Array = whitening @ turn * speeds[0] / speeds
    return slow


def _mixing(components: Array, before: Array) -> Array:
    """A rotation of `components` [sample, width], to the nearest that they come to `before`.

    ψ then outlasts a new fit. At first, every feature gets a part of every component: ψ's loss
    counts all features alike, and would otherwise go mostly to the faint ones.
    """
    anywhere = generator(0, "mixing").normal(size=(before.shape[1],) * 2)
    left, _, right = np.linalg.svd(components.T @ before / len(before) + 1e-6 * anywhere)
    rotation: Array = left @ right
    return rotation


def _unexplained(rewards: Array) -> float:
    """The share of a task's reward that the other tasks' rewards leave open, on average."""
    from scipy.spatial import KDTree

    rewards = rewards[evenly(len(rewards), NEIGHBOUR_SAMPLES)]
    if min(rewards.shape) < 2:
        return 1.0
    # Noise hides the faint slopes that a network leaves where a reward is flat.
    noise = generator(0, "neighbours").normal(size=rewards.shape)
    blurred = rewards + NEIGHBOUR_NOISE * rewards.std(0).mean() * noise
    shares = []
    for task in evenly(rewards.shape[1], 8):
        others = np.delete(blurred, task, 1)
        # What all tasks pay alike, such as a pit's penalty, says nothing of a new one.
        own = rewards[:, task] - rewards.mean(1)
        nearest = KDTree(others).query(others, [2])[1][:, 0]
        shares.append(np.mean((own - own[nearest]) ** 2) / (2 * own.var() + 1e-30))
    return float(np.mean(shares))


def _principal(points: Array, count: int) -> Array:
    """[width, count] the main directions of `points` [sample, width], scaled to a variance of 1."""
    centred = points - points.mean(0)
    if points.shape[1] > len(points) // 8:  # a sketch of an image's pixels is much faster
        mixing = generator(0, "sketch").normal(size=(4 * count, len(points)))
        centred = mixing @ centred
    directions = np.zeros((points.shape[1], count))
    found = np.linalg.svd(centred, full_matrices=False).Vh[:count].T
    directions[:, : found.shape[1]] = _signed(found)
    return directions / _size(points @ directions)


def _size(points: Array) -> float:
    return float(points.var(0).sum() ** 0.5) or 1.0


def _signed(columns: Array) -> Array:
    """Signs are arbitrary, and rounding must not flip them."""
    signed: Array = np.where(np.cos(np.arange(len(columns))) @ columns < 0, -columns, columns)
    return signed

"""How well a policy serves any preference between the features."""

from typing import Any

import numpy as np

from sfrl.core.state import Array
from sfrl.core.streams import generator

MAX_EXACT_FEATURES, MAX_ESTIMATED_FEATURES = 6, 31  # exact hypervolume is exponential in them
FRONT_MARGIN = 0.1


def drawn_weights(seed: int, count: int, features: int) -> Array:
    """[count, feature], uniform on the simplex. Nothing trains or tunes on these."""
    return generator(seed, "test weights").dirichlet(np.ones(features), count)


def optimum(weights: Array, front: Array) -> Array:
    """The best discounted return [task]. A front says nothing of a task with a negative weight."""
    return np.where((weights >= 0).all(1), (weights @ front.T).max(1), np.nan)


def hypervolume(points: Array, reference: Array) -> float:
    """The volume between `reference` [feature] and the `points` [point, feature] that exceed it."""
    import moocore

    points = points[(points > reference).all(1)]
    if len(reference) > MAX_ESTIMATED_FEATURES:
        return np.nan
    if not len(points):
        return 0.0
    measure = moocore.hypervolume if len(reference) <= MAX_EXACT_FEATURES else moocore.hv_approx
    return float(measure(points, ref=reference, maximise=True))


def default_reference(random: Array, front: Array | None) -> Array:
    """A point [feature] that no policy has a say in, so that runs can be compared."""
    if front is None:
        return np.asarray(random - 2 * np.abs(random))
    spread = np.ptp(front, axis=0)
    return np.asarray(front.min(0) - FRONT_MARGIN * np.where(spread > 0, spread, 1))


def utility_measures(
    weights: Array, returns: Array, random: Array, front: Array | None, reference: Array
) -> dict[str, Any]:
    """Of discounted `returns` [weight, feature], beside `random` play's [feature]."""
    utilities = np.vecdot(weights, returns)
    measures = {
        "expected": utilities.mean(),
        "random": (weights @ random).mean(),
        "hypervolume": hypervolume(returns, reference),
    }
    if front is not None:
        best = optimum(weights, front)
        measures |= {
            "optimum": best.mean(),
            "share": utilities.mean() / best.mean() if best.mean() > 0 else np.nan,
            "worst_loss": (best - utilities).max(),
            "front_hypervolume": hypervolume(front, reference),
            "front": front,
        }
    return measures | {"reference_point": reference, "weights": weights, "returns": returns}

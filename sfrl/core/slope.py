"""A slope toward a sparse reward, so that a policy can find the way from afar."""

import numpy as np

from sfrl.core.fit import fit_weights
from sfrl.core.state import Array

SPARSE_FROM, SPARSE_TO = 4.0, 6.0
"""How many times as far above its median a sparse reward's top is as its lowest fifth is below."""
SUMMIT, RIDGE = 0.85, 1e-5


def slope_toward_peak(w: Array, reward: Array, features: Array, places: Array) -> Array:
    """Weights of a reward that rises by the height of w's peak on the way to it.

    They are 0 unless the rewards that w was fitted to are sparse. `features` [sample, feature] and
    `places` [sample, place] are those of the run's experience.
    """
    from scipy.spatial.distance import cdist

    low, usual, top = np.quantile(reward if len(reward) else 0, [0.2, 0.5, 1])
    share = np.interp((top - usual) / max(usual - low, 1e-30), [SPARSE_FROM, SPARSE_TO], [0, 1])
    if not share:
        return np.zeros_like(w)
    above = features @ w - np.median(features @ w)
    distance = cdist(places, places[above >= SUMMIT * above.max()]).min(1)
    # Centred, so that ending an episode is worth neither more nor less than it was.
    rise = (distance.mean() - distance) / max(distance.max(), 1e-30)
    slope: Array = share * above.max() * fit_weights(features, rise, RIDGE).w
    return slope

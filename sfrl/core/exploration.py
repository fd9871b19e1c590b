"""ε-greedy action choice."""

import numpy as np

from sfrl.core.state import Array


def epsilon_greedy(greedy: Array, uniform: Array, epsilon: float, actions: int) -> Array:
    """Replace `greedy` actions by random ones where `uniform` ~ U[0, 1) is below ε."""
    if epsilon == 0:
        return greedy
    # Given uniform < ε, uniform / ε is uniform again: one number decides both.
    return np.where(uniform < epsilon, (uniform / epsilon * actions).astype(np.int64), greedy)

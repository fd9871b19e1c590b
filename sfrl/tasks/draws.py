"""Training tasks drawn from a distribution."""

from typing import Literal

import numpy as np

from sfrl.core.state import Array
from sfrl.tasks.goals import Goals

Distribution = Literal["listed", "simplex", "sphere", "around", "goals"]
OVER_ALL_FEATURES = ("simplex", "sphere")
LISTED_SHARE = 0.1


def draw_tasks(
    distribution: Distribution,
    listed: Array,
    count: int,
    spread: float,
    random: np.random.Generator,
    goals: Goals | None = None,
) -> Array:
    """`count` tasks [task, feature]: the `listed` ones, then draws, a tenth of them listed too."""
    count, features = count - len(listed), listed.shape[1]
    drawn = repeated = listed[random.integers(len(listed), size=count)]
    if distribution == "simplex":
        # With many features, uniform draws never come near a corner or an edge. So half are sparse.
        uniform, sparse = (random.dirichlet(np.full(features, x), count) for x in (1, 1 / features))
        drawn = np.where(random.random((count, 1)) < 0.5, uniform, sparse)
    elif distribution == "sphere":
        drawn = random.normal(size=(count, features))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
    elif distribution == "around":
        deviation = spread * np.linalg.norm(repeated, axis=1, keepdims=True) / np.sqrt(features)
        drawn = random.normal(repeated, deviation)
    elif goals:
        drawn = goals.draw(repeated, spread, random)
    is_listed = random.random((count, 1)) < LISTED_SHARE
    return np.concatenate([listed, np.where(is_listed, repeated, drawn)])

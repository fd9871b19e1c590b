"""Tasks whose rewards peak at places that the agent has been to."""

from typing import NamedTuple, Self

import numpy as np

from sfrl.core.samples import evenly, far_apart
from sfrl.core.state import Array

GOAL_SAMPLES, GOALS = 4096, 512
SHARPNESS = -0.1, 0.4
"""The range that it is drawn from: 0 is about a cone, and 1 as narrow as φ can express."""
SMOOTHING = 1.25


class Goals(NamedTuple):
    """The singular value decomposition of the centred φ at the goals."""

    places: Array  # [goal, component]
    sizes: Array  # [component]
    directions: Array  # [component, feature]

    @classmethod
    def among(cls, visited: Array) -> Self | None:
        """Half as common as they are in `visited` [sample, feature], and half far apart.

        None while φ has never varied.
        """
        if not len(visited) or not np.ptp(visited, axis=0).any():
            return None
        visited = visited.astype(np.float64)
        chosen = visited[np.append(evenly(len(visited), GOALS), far_apart(visited, GOALS))]
        left, singular, right = np.linalg.svd(chosen - chosen.mean(0), full_matrices=False)
        rank = np.count_nonzero(singular > 1e-5 * singular[0])
        return cls(left[:, :rank], singular[:rank] / singular[0], right[:rank])

    def metric(self) -> Array:
        """[feature, feature] keeps a task's broad shape, and little of its detail."""
        metric: Array = self.directions.T * self.sizes**SMOOTHING @ self.directions
        return metric

    def draw(self, like: Array, spread: float, random: np.random.Generator) -> Array:
        """A task for each of `like` [task, feature], with its size and its weights on constants."""
        count = len(like)
        goals = self.places[random.integers(len(self.places), size=count)]
        noise = spread * random.random((count, 1)) * self.places.std()
        goals = random.normal(goals, noise)
        goals *= self.sizes ** (1 - 2 * random.uniform(*SHARPNESS, (count, 1)))
        varying = like @ self.directions.T
        theirs, ours = (
            np.linalg.norm(x * self.sizes, axis=1, keepdims=True) for x in (varying, goals)
        )
        scale = np.where(theirs > 0, theirs, 1) / ours.clip(1e-30)
        tasks: Array = like + (scale * goals - varying) @ self.directions
        return tasks

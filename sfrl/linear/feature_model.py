"""SFQL-h's learned φ, as the training loop and a saved policy share it."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array

# φ̃ counts as 0 on a step that probably earned nothing. Otherwise the small reward that it predicts
# just outside the goal, paid on every step, is worth more to the agent than the goal itself.
EVENT_THRESHOLD = 0.5


class FeatureModel(NamedTuple):
    """φ̃ = sigmoid(H·[x(s); x(s′)]). With h = 0, φ is given."""

    weights: Array  # [h, 2, basis] H
    event_w: Array  # [h] the task that pays 1 for every object and for the goal


def learned_features_of(model: FeatureModel, x: Array, next_x: Array) -> Array:
    """φ̃ [batch, h] for x and x′ [batch, basis], without compiling."""
    logits = x @ model.weights[:, 0].T + next_x @ model.weights[:, 1].T
    phi = (1 + np.tanh(logits / 2)) / 2  # the sigmoid, without overflow
    return np.where((phi @ model.event_w)[:, None] < EVENT_THRESHOLD, 0.0, phi)

"""SFQL-h's learned φ, as the training loop and a saved policy share it."""

from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array

SIGMOID_THRESHOLD = 0.5  # a sigmoid φ̃ counts as 0 where φ̃·event_w is under this


class FeatureModel(NamedTuple):
    """φ̃ = H·u, for the inputs u = [x(s′); x(s′) - x(s); terminated]. With h = 0, φ is given."""

    weights: Array  # [h, input] H
    inputs: Array  # [used] the columns of H that are not 0
    event_w: Array  # [h] the task that pays 1 for whatever has earned a reward
    sigmoid: bool  # φ̃ = sigmoid(H·u), in the runs that were saved with one


def input_count(basis_length: int) -> int:
    return 2 * basis_length + 1


def feature_model(weights: Array, event_w: Array, sigmoid: bool) -> FeatureModel:
    """The model of weights [h, input], or of a sigmoid's [h, 2, basis] on x(s) and x(s′)."""
    if weights.ndim == 3:
        before, after = weights[:, 0], weights[:, 1]
        weights, sigmoid = np.hstack([before + after, -before, np.zeros((len(weights), 1))]), True
    return FeatureModel(weights, np.flatnonzero(weights.any(axis=0)), event_w, sigmoid)


def write_inputs(x: Array, next_x: Array, terminated: bool | Array, u: Array) -> None:
    """Write u [input] for x and x′ [basis]. Uncompiled, all four take a trailing batch axis."""
    change = u[len(x) :]
    for i in range(len(x)):
        u[i] = next_x[i]
        change[i] = next_x[i] - x[i]
    u[-1] = terminated


def learned_features_of(model: FeatureModel, x: Array, next_x: Array, terminated: Array) -> Array:
    """φ̃ [batch, h] for x and x′ [batch, basis] and terminated [batch], without compiling."""
    u = np.empty((model.weights.shape[1], len(x)))
    write_inputs(x.T, next_x.T, terminated, u)
    phi: Array = u.T @ model.weights.T
    if not model.sigmoid:
        return phi
    phi = (1 + np.tanh(phi / 2)) / 2  # the sigmoid, without overflow
    return np.where((phi @ model.event_w)[:, None] < SIGMOID_THRESHOLD, 0.0, phi)

"""Compiled pieces that every loop shares: x, linear values and ε-greedy choice.

Weights θ are [feature, action, basis]: ψ(s, a)[k] = θ[k, a]·x(s). A scalar value has one feature,
and a state value one action.
"""

from functools import partial

import numpy as np

from sfrl.core.state import Array
from sfrl.linear.bases import write_features
from sfrl.linear.kernel import kernel

encode = kernel(write_features)


@partial(kernel, fastmath={"reassoc", "contract"})
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add_scaled(into: Array, scale: float | np.float32, source: Array) -> None:
    for i in range(len(into)):
        into[i] += scale * source[i]


@kernel
def copy(into: Array, source: Array) -> None:
    for i in range(len(into)):
        into[i] = source[i]


@kernel
def greedy_action(theta: Array, w: Array, x: Array) -> int:
    """The first action with the highest ψ(s, a)·w."""
    best, best_value = 0, -np.inf
    for action in range(theta.shape[1]):
        value = 0.0
        for k in range(len(w)):
            value += w[k] * dot(theta[k, action], x)
        if value > best_value:
            best, best_value = action, value
    return best


@kernel
def epsilon_greedy(greedy: int, epsilon: float, actions: int, uniform: float) -> int:
    """An ε-greedy action, from one draw of U[0, 1)."""
    return min(int(uniform / epsilon * actions), actions - 1) if uniform < epsilon else greedy


@kernel
def probability(action: int, greedy: int, epsilon: float, actions: int) -> float:
    """The chance that an ε-greedy policy takes `action`."""
    return epsilon / actions + (1 - epsilon) * (action == greedy)

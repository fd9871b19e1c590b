"""The forward view: the offline and online λ-return algorithms for state values and ψ.

Weights are [feature, basis]. An episode is its steps' x, φ and γ, and the values that its steps
bootstrap from, all with time as the first axis.
"""

from typing import NamedTuple

from sfrl.core.state import Array
from sfrl.linear.kernel import kernel
from sfrl.linear.values import add_scaled, copy, dot


class Episode(NamedTuple):
    """The steps of an episode so far."""

    x: Array  # [time, basis]
    signal: Array  # [time, feature] φ_t
    discount: Array  # [time] γ_t, which is 0 at termination
    bootstrap: Array  # [time, feature] v_{t+1}, by the weights at step t


@kernel
def write_lambda_returns(episode: Episode, lam: float, returns: Array) -> None:
    """Write G_t = φ_t + γ_t((1 − λ)v_{t+1} + λG_{t+1}) [time, feature], cut at the last step."""
    steps, features = episode.signal.shape
    for k in range(features):
        following = episode.bootstrap[steps - 1, k]
        for t in range(steps - 1, -1, -1):
            mixed = (1 - lam) * episode.bootstrap[t, k] + lam * following
            following = returns[t, k] = episode.signal[t, k] + episode.discount[t] * mixed


@kernel
def update_toward_returns(
    episode: Episode,
    lam: float,
    step_size: float,
    online: bool,
    start: Array,  # the weights when the episode began
    theta: Array,  # is written
    returns: Array,  # [time, feature] is written
) -> None:
    """Begin again from `start`, and move each step's value toward its λ-return.

    Online, each error is that of the weights so far. Offline, all are those of `start`.
    """
    write_lambda_returns(episode, lam, returns)
    for k in range(len(theta)):
        copy(theta[k], start[k])
        judged = theta[k] if online else start[k]
        for t in range(len(episode.x)):
            error = returns[t, k] - dot(judged, episode.x[t])
            add_scaled(theta[k], step_size * error, episode.x[t])

"""Refusing observations whose variation is lost in the networks' float32."""

import numpy as np
from numpy.typing import ArrayLike

from sfrl.core.errors import SfrlError

LARGE = 1e6
"""In smaller values, what float32 loses is taken for rounding noise."""


def refuse_hidden_variation(observations: ArrayLike, whose: str) -> None:
    """For flat observations [sample, obs], at the precision in which they came."""
    if (given := np.asarray(observations)).dtype == np.uint8:
        return
    exact = np.asarray(given, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        size, spread = np.abs(exact).max(0), np.ptp(exact, axis=0)
        rounded = (exact.astype(np.float32) != exact).any(0)
    beyond_noise = spread > np.maximum(1e-3, 16 * np.spacing(size))
    hidden = (size >= LARGE) & rounded & beyond_noise & (spread <= 1e-6 * size)
    if hidden.any():
        index = int(hidden.argmax())
        raise SfrlError(
            f"value {index} of {whose} flat observation is near {exact[0, index]:.6g} and varies "
            f"by only {spread[index]:.3g}, which the networks' float32 cannot tell apart. Subtract "
            "a fixed offset from it, such as its starting value, or leave it out."
        )

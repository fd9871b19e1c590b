"""Where the fingertip should be, for any task."""

from functools import lru_cache

import numpy as np

from sfrl.core.state import Array
from sfrl.envs.reacher.arms import Arm

RADII, ANGLES, ZOOMS = 16, 96, 8
TIE_BREAK = 1e-4


def best_points(arm: Arm, targets: Array, weights: Array) -> Array:
    """The reachable points [task] where φ·w is highest, for targets [target] as x + iy.

    A task that rewards one target alone gets that target, and w = 0 the origin.
    """
    used = np.count_nonzero(weights, axis=1)
    points: Array = targets[weights.argmax(1)] * (used > 0)
    mixed = np.flatnonzero((used > 1) | (weights.min(1) < 0))
    if len(mixed):
        layout = targets.astype(complex).tobytes()
        rows = weights[mixed].astype(np.float32)
        points[mixed] = [_best_point(arm, layout, w.tobytes()) for w in rows]
    return points


@lru_cache(maxsize=8192)
def _best_point(arm: Arm, layout: bytes, task: bytes) -> complex:
    """Searches a polar grid, and then ever finer ones around the best point."""
    targets, w = np.frombuffer(layout, complex), np.frombuffer(task, np.float32).astype(float)
    targets, w = targets[w != 0], w[w != 0] / np.abs(w).sum()
    inner = abs(arm.upper + arm.lower * np.exp(1j * arm.elbow_limit))
    centre = w @ targets

    def best(radii: Array, angles: Array) -> complex:
        points = (radii.clip(inner, arm.reach) * np.exp(1j * angles)).ravel()
        # All points between two equal targets are equally good: take the middle one.
        cost = np.abs(points[:, None] - targets) @ w + TIE_BREAK * np.abs(points - centre)
        return complex(points[cost.argmin()])

    point = best(
        np.linspace(inner, arm.reach, RADII)[:, None], np.arange(ANGLES) * 2 * np.pi / ANGLES
    )
    offsets = np.linspace(-1, 1, 9)
    for zoom in range(ZOOMS):
        radii = abs(point) + offsets * arm.reach / RADII / 2**zoom
        point = best(radii[:, None], np.angle(point) + offsets * 2 * np.pi / ANGLES / 2**zoom)
    finalists = np.array([centre, *targets, point])  # a peak at a target is too sharp for a grid
    return best(np.abs(finalists), np.angle(finalists))

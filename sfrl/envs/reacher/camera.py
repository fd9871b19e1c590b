"""The arm as a camera above it would see it, drawn with NumPy."""

import numpy as np

from sfrl.core.state import Array
from sfrl.envs.reacher.arms import Arm

ARM, FINGERTIP = 128, 255
"""Their brightness, on black."""
ARM_RADIUS, FINGERTIP_RADIUS, VIEW = 0.06, 0.1, 1.12
"""As shares of the arm's reach. The view is from the centre to an edge."""


class Camera:
    """Grey frames, whose smooth edges show moves of less than a pixel. No target is shown."""

    def __init__(self, arm: Arm, side: int) -> None:
        self._arm, self._pixel = arm, 2 * VIEW * arm.reach / side  # metres
        self._x = (np.arange(side, dtype=np.float32) - (side - 1) / 2)[None, :]  # in pixels
        self._y = -self._x.T
        self._radii = [x * arm.reach / self._pixel for x in (ARM_RADIUS, FINGERTIP_RADIUS)]

    def frames(self, angles: Array) -> Array:
        """Flat frames [env, pixel] of the joints' angles [env, 2]."""
        headings = angles.cumsum(1).T[:, :, None, None].astype(np.float32)
        x, y, to_arm = self._x, self._y, []  # from the joint that has been reached
        for heading, metres in zip(headings, (self._arm.upper, self._arm.lower), strict=True):
            cos, sin, length = np.cos(heading), np.sin(heading), metres / self._pixel
            along, across = x * cos + y * sin, y * cos - x * sin
            along -= along.clip(0, length)
            to_arm.append(along * along + across * across)
            x, y = x - length * cos, y - length * sin
        arm, tip = (
            (radius + 0.5 - np.sqrt(squares)).clip(0, 1)
            for radius, squares in zip(
                self._radii, (np.minimum(*to_arm), x * x + y * y), strict=True
            )
        )
        frames: Array = np.maximum(ARM * arm, FINGERTIP * tip).astype(np.uint8)
        return frames.reshape(len(angles), -1)

    def fingertip(self, obs: Array) -> Array:
        """Where observations [..., obs] show it [...], as x + iy, to within part of a pixel."""
        points = (self._x + 1j * self._y).ravel() * self._pixel
        brightness = (obs[..., -len(points) :].astype(np.float32) - ARM).clip(0)
        tip: Array = brightness @ points / brightness.sum(-1)
        return tip

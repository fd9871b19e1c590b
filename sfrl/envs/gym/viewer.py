"""Pictures of a Gymnasium environment."""

import warnings
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError, raised_by
from sfrl.core.state import Array
from sfrl.envs.gym.copies import Copy

GRAPHICS = ("gymnasium", "mujoco", "glfw", "OpenGL", "pygame")


def picture(copy: Copy, _: object = None) -> Array:
    """[height, width, 3] bytes, from a copy whose render mode is rgb_array."""
    name = type(copy.env.unwrapped).__name__
    try:
        with warnings.catch_warnings(action="ignore"):  # a failure gets one message
            frame: Any = copy.env.render()
    except NotImplementedError:
        frame = None
    except Exception as error:
        if not raised_by(error, GRAPHICS):
            raise
        raise SfrlError(
            f"cannot draw {name} for a video: {error} (Without a display, MuJoCo needs "
            "MUJOCO_GL=egl or MUJOCO_GL=osmesa, and that library installed.)"
        ) from error
    pixels = np.asarray(frame)
    if pixels.ndim == 2:
        pixels = pixels[..., None].repeat(3, axis=2)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        found = f"an array of shape {pixels.shape}" if pixels.ndim else f"{frame!r:.60}"
        raise SfrlError(
            f"{name}.render() gave {found}. For a video it must return an array "
            '[height, width, 3] when render_mode is "rgb_array".'
        )
    fractions = pixels.dtype.kind in "fb" and pixels.max() <= 1
    return np.asarray(pixels[..., :3] * (255 if fractions else 1), np.uint8)

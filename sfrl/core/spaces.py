"""Gymnasium spaces as flat observations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from sfrl.core.errors import SfrlError
from sfrl.core.images import Layout, as_image, leaves
from sfrl.core.settings import MAX_OBSERVATION
from sfrl.core.state import Array

Space = spaces.Space[Any]
SUPPORTED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def flat_bounds(space: Space) -> tuple[Array, Array]:
    """The lowest and highest flat observation [obs]."""
    for leaf in leaves(space):
        if not isinstance(leaf, SUPPORTED):
            raise SfrlError(
                f"cannot use a {type(leaf).__name__} observation. Wrap the environment so that it "
                "returns Box, Discrete or Dict observations: FilterObservation drops a Dict's part."
            )
    if (size := Layout.of(space).vector_size) > MAX_OBSERVATION:
        raise SfrlError(
            f"the flat observation has {size:,} values that are no image, over the limit of "
            f"{MAX_OBSERVATION:,}. Wrap the environment so that it returns a shorter vector."
        )
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    return flat.low.astype(np.float64), flat.high.astype(np.float64)


def whole_numbers(space: Space) -> Array:
    """[obs] which values of a flat observation are always whole."""
    return np.concatenate(
        [np.full(spaces.flatdim(x), not np.issubdtype(x.dtype, np.floating)) for x in leaves(space)]
    )


def flattener(space: Space) -> Callable[[Any], Array]:
    """A function from an observation to a vector, in which discrete parts are one-hot."""
    if as_image(space):
        return partial(_flat_image, space)
    if isinstance(space, spaces.Dict | spaces.Tuple) and any(map(as_image, leaves(space))):
        members = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        parts = [(key, flattener(member)) for key, member in members]
        return lambda obs: np.concatenate([flat(obs[key]) for key, flat in parts])
    flatten: Callable[..., Any] = spaces.flatten.dispatch(type(space))
    return partial(flatten, _widened(space))


def _flat_image(space: Space, obs: Any) -> Array:
    """Gymnasium would take any order of axes, and round fractions of 1 down to black."""
    given = np.asarray(obs)
    if given.shape != space.shape:
        raise ValueError(f"the image has shape {given.shape}, and not {space.shape}")
    image = given.astype(space.dtype, order="C")
    if given.dtype != image.dtype and image.dtype.kind != "f" and (image != given).any():
        raise ValueError(f"the image holds values that are not {image.dtype}")
    return image.ravel()


def _widened(space: Space) -> Space:
    """With float64 for float32, since an environment may return more digits than it declares."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _widened(member)) for key, member in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_widened, space))
    if isinstance(space, spaces.Box) and space.dtype == np.float32:
        return spaces.Box(-np.inf, np.inf, space.shape, np.float64)
    return space

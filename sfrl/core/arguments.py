"""What a caller passes as numbers, made into checked arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array


def on_host(values: Any) -> Any:
    """A tensor, on any device and in any graph, as an array. Tensors may be nested."""
    if isinstance(values, Mapping):
        return {key: on_host(value) for key, value in values.items()}
    if isinstance(values, list | tuple) and any(hasattr(x, "detach") for x in values):
        return [on_host(value) for value in values]
    if hasattr(values, "detach"):
        return (values.double() if values.is_floating_point() else values).numpy(force=True)
    return values


def checked(name: str, values: ArrayLike, *shapes: tuple[int | None, ...]) -> Array:
    """`values` as finite float32 with one of `shapes`, in which None is any length."""
    try:
        array = np.asarray(on_host(values)).astype(np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise SfrlError(f"{name} must be an array of numbers: {error}") from None
    if not any(
        len(shape) == array.ndim
        and all(size in (None, got) for size, got in zip(shape, array.shape, strict=True))
        for shape in shapes
    ):
        expected = " or ".join(str(list(shape)).replace("None", "batch") for shape in shapes)
        raise SfrlError(f"{name} has shape {list(array.shape)}, but must be {expected}")
    if not np.isfinite(array).all():
        raise SfrlError(f"{name} holds NaN or infinity")
    return array

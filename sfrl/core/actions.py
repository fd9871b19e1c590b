"""An action space as numbered actions."""

import itertools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_ACTIONS
from sfrl.core.spaces import Space


def action_table(space: Space, grid: int) -> list[Any]:
    """The environment's action for each action number. The last dimension changes fastest."""
    if isinstance(space, spaces.Discrete):
        _refuse_too_many(int(space.n), "Wrap the environment so that it offers fewer.")
        return list(range(space.start, space.start + space.n))
    if isinstance(space, spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
        _refuse_too_many(math.prod(sizes), "Wrap the environment so that it offers fewer.")
        axes = [start + np.arange(n) for start, n in zip(space.start.flat, sizes, strict=True)]
    elif isinstance(space, spaces.Box):
        if not space.is_bounded():
            raise SfrlError("an unbounded Box of actions has no grid. Give it finite bounds.")
        remedy = f"That is env.action_grid={grid} values in each of {space.low.size} dimensions: "
        _refuse_too_many(grid**space.low.size, remedy + "lower it, or use fewer dimensions.")
        axes = list(np.linspace(space.low.ravel(), space.high.ravel(), grid).T)
    else:
        raise SfrlError(
            f"cannot use {type(space).__name__} actions. Wrap the environment so that it takes "
            "Discrete, MultiDiscrete or Box actions."
        )
    return [np.array(a, space.dtype).reshape(space.shape) for a in itertools.product(*axes)]


def _refuse_too_many(count: int, remedy: str) -> None:
    if count > MAX_ACTIONS:
        raise SfrlError(f"{count:,} actions are over the limit of {MAX_ACTIONS:,}. {remedy}")

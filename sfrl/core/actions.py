"""An action space as numbers: one for the whole action, or one for each joint."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_ACTIONS
from sfrl.core.spaces import Space
from sfrl.core.state import Array

SMALL_GRID = 100
"""The most combinations that are numbered whole, unless the user chooses."""
WHOLE_VALUES, JOINT_VALUES = 3, 9
"""How many values a dimension of a Box takes, unless the user chooses."""
MAX_JOINT_CHOICES = 65_536
MAX_JOINT_VALUES = 256
"""Of a Box's joint, whose polynomials cost the square of this in every forward pass."""


Tabulate = Callable[[Space], "ActionTable"]


class ActionTable:
    """From an action's number, or its joints' numbers, to what the environment's `step` takes.

    Numbered whole, the last dimension changes fastest.
    """

    def __init__(
        self, space: Space, grid: int | None = None, per_joint: bool | None = None
    ) -> None:
        self.space = space
        sizes = _sizes(space, grid or JOINT_VALUES)
        is_large = math.prod(sizes) > SMALL_GRID
        self.per_joint = len(sizes) > 1 and (is_large if per_joint is None else per_joint)
        self.grid = grid or (JOINT_VALUES if self.per_joint else WHOLE_VALUES)
        sizes = _sizes(space, self.grid)
        # Numbered whole, a Box of whole numbers repeats values, and saved runs count on that.
        integers = _integer_bounds(space) if self.per_joint else []
        sizes = [min(self.grid, high - low + 1) for low, high in integers] or sizes
        self.joints = tuple(sizes) if self.per_joint else ()
        """Each joint's number of choices. It is empty where actions are numbered whole."""
        self.outputs = sum(sizes) if self.per_joint else math.prod(sizes)
        self._refuse_too_many()
        axes = _axes(space, self.grid)
        if integers:
            axes = [np.linspace(*x, size).round() for x, size in zip(integers, sizes, strict=True)]
        if self.per_joint:
            self._values = np.concatenate(axes).astype(space.dtype)
            self._starts = np.cumsum([0, *sizes[:-1]])
        elif isinstance(space, spaces.Discrete):
            self._whole = axes[0].tolist()
        else:
            combined = itertools.product(*axes)
            self._whole = [np.array(x, space.dtype).reshape(space.shape) for x in combined]

    def __getitem__(self, number: Any) -> Any:
        """The caller may edit what it gets."""
        if self.per_joint:
            return self._values[self._starts + number].reshape(self.space.shape)
        action = self._whole[number]
        return action if isinstance(action, int) else action.copy()

    def random_numbers(self, random: np.random.Generator, count: int) -> list[Any]:
        shape = (count, len(self.joints)) if self.per_joint else count
        numbers: list[Any] = random.integers(self.joints or self.outputs, size=shape).tolist()
        return numbers

    def _refuse_too_many(self) -> None:
        if has_polynomials(self.space, self.joints) and self.joints[0] > MAX_JOINT_VALUES:
            raise SfrlError(
                f"a joint takes at most {MAX_JOINT_VALUES} values. "
                f"Lower env.action_grid={self.grid}."
            )
        limit = MAX_JOINT_CHOICES if self.per_joint else MAX_ACTIONS
        if self.outputs <= limit:
            return
        remedy = "Wrap the environment so that it offers fewer."
        if not self.per_joint and math.prod(self.space.shape or ()) > 1:
            remedy = "Let each joint choose for itself, with env.per_joint=true."
        elif isinstance(self.space, spaces.Box):
            remedy = f"Lower env.action_grid={self.grid}."
        count = f"{self.outputs:,}" if self.outputs < 10**15 else "more than 10¹⁵"
        what = "choices over all joints" if self.per_joint else "actions"
        raise SfrlError(f"{count} {what} are over the limit of {limit:,}. {remedy}")


def has_polynomials(space: Space | None, joints: tuple[int, ...]) -> bool:
    """Whether the joints' choices lie in order on one grid, and so can share what they learn."""
    return isinstance(space, spaces.Box) and len(set(joints)) == 1


def _sizes(space: Space, grid: int) -> list[int]:
    """How many values each dimension takes."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [int(size) for size in space.nvec.flat]
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    if not isinstance(space, spaces.Box):
        raise SfrlError(
            f"cannot use {type(space).__name__} actions. Wrap the environment so that it takes "
            "Discrete, MultiDiscrete, MultiBinary or Box actions."
        )
    # Gymnasium's ClipAction, among others, writes infinity as the largest float.
    if not space.is_bounded() or np.abs([space.low, space.high], dtype=float).max() > 1e30:
        raise SfrlError(
            "an unbounded Box of actions has no grid. Give the action_space finite bounds: the "
            "lowest and highest values that are worth trying."
        )
    return [grid] * space.low.size


def _integer_bounds(space: Space) -> list[tuple[int, int]]:
    """Each dimension's, if the space is a Box of whole numbers."""
    if not isinstance(space, spaces.Box) or space.low.dtype.kind == "f":
        return []
    return list(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))


def _axes(space: Space, grid: int) -> list[Array]:
    """The values that each dimension takes."""
    if isinstance(space, spaces.Box):
        return list(np.linspace(space.low.ravel(), space.high.ravel(), grid).T)
    sizes = _sizes(space, grid)
    starts = np.broadcast_to(np.ravel(getattr(space, "start", 0)), len(sizes))
    return [int(start) + np.arange(size) for start, size in zip(starts, sizes, strict=True)]

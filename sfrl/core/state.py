"""Arrays by name: the form in which everything is checkpointed."""

import mmap
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
State = dict[str, Array]

BLOCK_BYTES = 2**24
FRAMES = "frames/"
"""Starts the names of the stores of frames that a replay's state holds beside its columns."""


def nest(**parts: State) -> State:
    """Join states under their names: `nest(env={"qpos": x})` is `{"env/qpos": x}`."""
    return {f"{name}/{key}": value for name, part in parts.items() for key, value in part.items()}


def part(state: State, name: str) -> State:
    """The state that `nest` put under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}


def in_blocks(array: Array) -> Iterator[Array]:
    """Stretches of its rows. Of an array that is mapped from a file, only one is in memory."""
    rows = max(1, BLOCK_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), rows):
        yield array[start : start + rows]
        if isinstance(array.base, mmap.mmap):
            array.base.madvise(mmap.MADV_DONTNEED)

"""Random numbers that depend only on a seed, a purpose and a position.

No generator state has to be saved, and a run draws the same numbers alone or in a batch.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from sfrl.core.state import Array

BLOCK_VALUES = 8192


def generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """A generator that is independent of those for any other arguments."""
    key = (zlib.crc32(purpose.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def spawn_seeds(seeds: Sequence[int], purpose: str, count: int) -> list[int]:
    """`count` further seeds for each seed, as one list in the order [seed, count]."""
    return [int(x) for seed in seeds for x in generator(seed, purpose).integers(2**62, size=count)]


class Uniforms:
    """`stream[i]` is the i-th draw from U[0, 1), [seed, *shape]. Reading in order is fast."""

    def __init__(self, seeds: Sequence[int], purpose: str, *shape: int) -> None:
        self._seeds, self._purpose = seeds, purpose
        self._block_shape = (max(1, BLOCK_VALUES // int(np.prod(shape))), *shape)
        self._block_number = -1
        self._block = np.empty(0)

    def __getitem__(self, index: int) -> Array:
        number, offset = divmod(index, self._block_shape[0])
        if number != self._block_number:
            generators = (generator(seed, self._purpose, number) for seed in self._seeds)
            self._block = np.stack([g.random(self._block_shape) for g in generators], axis=1)
            self._block_number = number
        draw: Array = self._block[offset]
        return draw

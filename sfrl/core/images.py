"""Which parts of an observation are images, and where they lie in the flat one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

LEAST_SIDE = 5
LARGEST_BOARD = 19
"""Up to this side, an array is an image only if it holds bytes of brightness."""


class Image(NamedTuple):
    """A Box [height, width], with any channels first or last, and any stack before those."""

    start: int  # in the flat observation
    shape: tuple[int, ...]
    is_bytes: bool

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    @property
    def channels_last(self) -> bool:
        if len(self.shape) == 2:
            return False
        first, middle, last = self.shape[-3:]
        return first == middle or (middle != last and last < first)

    @property
    def sides(self) -> tuple[int, ...]:
        """Height and width."""
        return self.shape[-3:-1] if self.channels_last else self.shape[-2:]

    @property
    def channels(self) -> int:
        """Of all stacked frames together."""
        return math.prod(self.shape) // math.prod(self.sides)

    @property
    def frames(self) -> int:
        """Its pieces along a leading axis that may be a stack."""
        return self.shape[0] if len(self.shape) > 2 + self.channels_last else 1

    @property
    def frame_size(self) -> int:
        return math.prod(self.shape) // self.frames

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.is_bytes else np.float32)


def leaves(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    """The spaces inside any Dict or Tuple, in the order in which they are flattened."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for member in space.values() if isinstance(space, spaces.Dict) else space:
            yield from leaves(member)
    else:
        yield space


def as_image(space: spaces.Space[Any], start: int = 0) -> Image | None:
    """None for a vector, a stack of vectors or a small board."""
    if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4 or not space.low.size:
        return None
    low, high = space.low.min(), space.high.max()
    is_bytes = bool(space.low.dtype.kind in "iub" and low >= 0 and high <= 255)
    image = Image(start, space.shape, is_bytes)
    if is_bytes and high >= 128:
        return image if min(image.sides) >= LEAST_SIDE else None
    is_table = len(space.shape) == 2 and not space.is_bounded()
    return image if min(image.sides) > LARGEST_BOARD and not is_table else None


@dataclass(frozen=True)
class Layout:
    """A flat observation as its images, and a vector of all else."""

    size: int
    images: tuple[Image, ...] = ()

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Self:
        images, size = [], 0
        for leaf in leaves(space):
            if image := as_image(leaf, size):
                images.append(image)
            size += spaces.flatdim(leaf)
        return cls(size, tuple(images))

    @cached_property
    def gaps(self) -> list[slice]:
        """Where the vector lies: before each image, and after the last. Any may be empty."""
        starts = [0, *(image.span.stop for image in self.images)]
        return list(map(slice, starts, [*(image.start for image in self.images), self.size]))

    @cached_property
    def vector_size(self) -> int:
        return sum(gap.stop - gap.start for gap in self.gaps)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Of a flat observation: bytes if it holds nothing but images of bytes."""
        is_bytes = self.images and all(image.is_bytes for image in self.images)
        return np.dtype(np.uint8 if is_bytes and not self.vector_size else np.float32)

    def vector(self, obs: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """[..., vector] of flat observations [..., obs]."""
        return np.concatenate([obs[..., gap] for gap in self.gaps], -1) if self.images else obs

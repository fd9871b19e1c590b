"""Observations that are short enough for the network that learns φ̃."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from sfrl.core.images import Image, Layout
from sfrl.deep.run_axis import mean_and_scale

MOST_PIXELS = 16
"""Along a side."""


class Thumbnails:
    """An observation's vector part, and then each of its images averaged down."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._widths = [layout.vector_size, *map(_size, layout.images)]
        self.width = sum(self._widths)

    def __call__(self, obs: Tensor) -> Tensor:
        """[run, batch, obs] to [run, batch, width]."""
        if not self._layout.images:
            return obs.float()
        vector = (obs[..., gap].float() for gap in self._layout.gaps)
        return torch.cat([*vector, *(_averaged(obs, image) for image in self._layout.images)], 2)

    def mean_and_scale(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """Both [run, 1, width]. An image has one scale, or its rarest change would rule."""
        small = self(obs)
        mean, scale = mean_and_scale(small)
        pairs = zip(scale.split(self._widths, 2), small.split(self._widths, 2), strict=True)
        for own, pixels in list(pairs)[1:]:
            widest = pixels.std(1, correction=0, keepdim=True).amax(2, keepdim=True)
            own[:] = torch.where(widest > 0, widest, 1.0)
        return mean, scale


def _window(image: Image) -> list[int]:
    return [math.ceil(side / MOST_PIXELS) for side in image.sides]


def _size(image: Image) -> int:
    pairs = zip(image.sides, _window(image), strict=True)
    return image.channels * math.prod(math.ceil(side / window) for side, window in pairs)


def _averaged(obs: Tensor, image: Image) -> Tensor:
    last = image.shape[-1] if image.channels_last else 1
    frames = obs[..., image.span].float().reshape(-1, *image.sides, last).permute(0, 3, 1, 2)
    small = avg_pool2d(frames, _window(image), ceil_mode=True)
    return small.permute(0, 2, 3, 1).reshape(*obs.shape[:2], -1)

"""The default torso for images."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from sfrl.core.images import Image
from sfrl.core.spec import Spec
from sfrl.deep.networks.layers import Generators, StackedLinear

FEWEST_PATCHES, MOST_PATCHES = 7, 12
"""Along a side, whatever the image's size. So only the first layer's cost grows with that."""
MOST_DEVIATIONS = 16
"""A channel's range spans at most this many units, however few pixels ever change."""


def patch_side(side: int) -> int:
    """The smallest that is allowed, or a larger one if that needs no padding."""
    least = math.ceil(side / MOST_PATCHES)
    return next((x for x in range(least, side // FEWEST_PATCHES + 1) if side % x == 0), least)


def map_sizes(image: Image, channels: Sequence[int]) -> list[int]:
    """How many values each layer gives for one image."""
    sides = [math.ceil(side / patch_side(side)) for side in image.sides]
    return [
        count * math.prod(math.ceil(side / 2**depth) for side in sides)
        for depth, count in enumerate(channels)
    ]


class ImageTorso(nn.Module):
    """From flat observations [run, batch, obs] to their images' features [copy, batch, width]."""

    def __init__(
        self, spec: Spec, channels: Sequence[int], generators: Generators, nets: int
    ) -> None:
        super().__init__()
        self.nets, images = nets, spec.layout.images
        self.width = sum(map_sizes(image, channels)[-1] for image in images)
        self.each = nn.ModuleList(
            Convolutions(image, spec, channels, generators, nets) for image in images
        )

    def forward(self, obs: Tensor) -> Tensor:
        features = [convolutions(obs) for convolutions in self.each]
        return features[0] if len(features) == 1 else torch.cat(features, 2)

    def calibrate(self, obs: Tensor) -> None:
        """Take the inputs' scales from a sample [run, sample, obs]."""
        for convolutions in self.each:
            assert isinstance(convolutions, Convolutions)
            convolutions.calibrate(obs.cpu())


class Convolutions(nn.Module):
    """One layer over patches that do not overlap, then 3×3 layers that each halve the sides.

    It sees mixing · (image − mean). That removes the background, and brings out how stacked frames
    differ. Both go into the first layer's weights, which costs no pass over the pixels.
    """

    mean: Tensor  # [copy, 1, image's value]
    mixing: Tensor  # [copy, channel, channel]

    def __init__(
        self, image: Image, spec: Spec, channels: Sequence[int], generators: Generators, nets: int
    ) -> None:
        super().__init__()
        self.image, self.nets, copies = image, nets, len(generators) * nets
        self.patch = [patch_side(side) for side in image.sides]
        self.padding = [
            (-side % patch + 1) // 2 for side, patch in zip(image.sides, self.patch, strict=True)
        ]
        # A kernel is a linear layer over [row, column, channel].
        self.first = StackedLinear(
            math.prod(self.patch) * image.channels, channels[0], generators, nets
        )
        self.later: Any = nn.ModuleList(
            StackedLinear(9 * inputs, outputs, generators, nets)
            for inputs, outputs in pairwise(channels)
        )
        spread = float((spec.obs_high[image.span] - spec.obs_low[image.span]).max())
        gain = 1 / spread if 0 < spread < 1e30 else 1.0
        self.register_buffer("mean", torch.zeros(copies, 1, math.prod(image.shape)))
        self.register_buffer("mixing", gain * torch.eye(image.channels).repeat(copies, 1, 1))

    def forward(self, obs: Tensor) -> Tensor:
        """[run, batch, obs] to [copy, batch, width]."""
        first = self.first.weight.unflatten(1, (-1, self.image.channels))
        first = (self.mixing.mT.unsqueeze(1) @ first).flatten(1, 2)
        later = (_kernels(layer.weight, (3, 3)) for layer in self.later)
        kernels = [_kernels(first, self.patch), *later]
        biases = [layer.bias[:, 0].unbind() for layer in (self.first, *self.later)]
        planes = [self._planes(own[:, self.image.span]) for own in obs.unbind()]
        # A grouped convolution would need the runs' pixels interleaved, which costs more than this.
        features = []
        for copy, mean in enumerate(self.mean.unbind()):
            shift = biases[0][copy][:, None, None] - self._patches(
                self._planes(mean), kernels[0][copy]
            )
            x = (self._patches(planes[copy // self.nets], kernels[0][copy]) + shift).relu_()
            for kernel, bias in zip(kernels[1:], biases[1:], strict=True):
                x = conv2d(x, kernel[copy], bias[copy], stride=2, padding=1).relu_()
            features.append(x.permute(0, 2, 3, 1).flatten(1))
        return features[0].unsqueeze(0) if len(features) == 1 else torch.stack(features)

    def _planes(self, pixels: Tensor) -> list[Tensor]:
        """[batch, value] as floats [batch, channel, row, column], in pieces that need no copy."""
        image = self.image
        if not image.channels_last:
            return [pixels.float().unflatten(1, (-1, *image.sides))]
        frames = pixels.unflatten(1, (image.frames, *image.sides, -1)).unbind(1)
        return [frame.float().permute(0, 3, 1, 2) for frame in frames]

    def _patches(self, planes: list[Tensor], kernel: Tensor) -> Tensor:
        first, *others = (
            conv2d(x, own, stride=self.patch, padding=self.padding)
            for x, own in zip(planes, kernel.chunk(len(planes), 1), strict=True)
        )
        return sum(others, first).contiguous(memory_format=torch.channels_last)

    def calibrate(self, obs: Tensor) -> None:
        """`obs` [run, sample, obs] is on the CPU."""
        for run, pixels in enumerate(obs[..., self.image.span]):
            own, mean = slice(run * self.nets, (run + 1) * self.nets), pixels.float().mean(0)
            self.mean[own] = mean.to(self.mean.device)
            centred = torch.cat(self._planes(pixels - mean), 1).transpose(0, 1).flatten(1)
            if (spread := np.ptp(centred.numpy(), axis=1).astype(float)).any():
                spread = np.where(spread > 1e-4 * spread.max(), spread, spread.max())
                products = (centred @ centred.T).numpy() / np.outer(spread, spread)
                variances, axes = np.linalg.eigh(products / centred.shape[1])
                whitening = axes / np.sqrt(variances + MOST_DEVIATIONS**-2.0) @ axes.T
                self.mixing[own] = torch.tensor(whitening / spread).float().to(self.mean.device)


def _kernels(weight: Tensor, sides: Sequence[int]) -> tuple[Tensor, ...]:
    """Each copy's [output, input, row, column] of [copy, row × column × input, output]."""
    kernels: Tensor = weight.mT.contiguous().unflatten(2, (*sides, -1))
    return kernels.permute(0, 1, 4, 2, 3).unbind()

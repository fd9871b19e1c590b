"""From observations to what the hidden layers read: our own coding, or a user's module."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from sfrl.core.classes import construct, load_class
from sfrl.core.errors import SfrlError
from sfrl.core.spaces import whole_numbers
from sfrl.core.spec import Spec
from sfrl.deep.networks.layers import Generators
from sfrl.deep.networks.per_run import PerRun

MAX_VALUES, MAX_ONE_HOT = 128, 1024


class Scaled(nn.Module):
    """(x − mean) · gain, for x [run, batch, width]."""

    mean: Tensor  # [run, 1, width]
    gain: Tensor

    def __init__(self, runs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("mean", torch.zeros(runs, 1, width))
        self.register_buffer("gain", torch.ones(runs, 1, width))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.gain


class Binned(nn.Module):
    """Each value as `count` inputs between its bounds: one-hot at a bin, and shared in between."""

    low: Tensor  # [run, 1, obs]
    step: Tensor

    def __init__(self, runs: int, spec: Spec, count: int) -> None:
        super().__init__()
        self.count, self.width = count, spec.obs_size * count
        low, high = (torch.tensor(x).float() for x in (spec.obs_low, spec.obs_high))
        step = (high - low).where(high > low, 1) / (count - 1)
        self.register_buffer("low", low.repeat(runs, 1, 1))
        self.register_buffer("step", step.repeat(runs, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        position = ((x - self.low) / self.step).unsqueeze(3)
        return (1 - (position - torch.arange(self.count, device=x.device)).abs()).relu_().flatten(2)


def one_hot_columns(spec: Spec) -> list[tuple[int, float]]:
    """Each (place in the flat observation, value) of the whole numbers that have few values."""
    counts = np.where(whole_numbers(spec.observation_space), spec.obs_high - spec.obs_low + 1, 0)
    places = np.flatnonzero((counts > 2) & (counts <= MAX_VALUES)).tolist()
    if counts[places].sum() > MAX_ONE_HOT:
        return []
    return [(i, spec.obs_low[i] + value) for i in places for value in range(int(counts[i]))]


class OneHot(nn.Module):
    """An input for each value of each small whole number, so that neighbours can differ sharply."""

    places: Tensor  # [run, 1, width]
    levels: Tensor

    def __init__(self, runs: int, spec: Spec) -> None:
        super().__init__()
        places, levels = zip(*one_hot_columns(spec), strict=True)
        self.width = len(places)
        self.register_buffer("places", torch.tensor(places).repeat(runs, 1, 1))
        self.register_buffer("levels", torch.tensor(levels).float().repeat(runs, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x.index_select(2, self.places[0, 0]) == self.levels).float()


class UserTorso(nn.Module):
    """A user's module, which gets observations as they are, in their own shape."""

    def __init__(
        self, name: str, keywords: dict[str, Any], spec: Spec, generators: Generators, nets: int
    ) -> None:
        super().__init__()
        kind, space = load_class("agent.torso", name, nn.Module), spec.observation_space
        space = space if isinstance(space, spaces.Box) and space.shape else spec.flat_space
        self.shape = space.shape
        sample = torch.tensor(spec.obs_low).float().nan_to_num(0, 0, 0).expand(2, -1)
        make = partial(self._make, name, kind, space, keywords, sample.unflatten(1, self.shape))
        self.copies = PerRun(make, generators, nets)
        # A trial in training mode, so that a layer that cannot work is named before training.
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            self.width = deepcopy(self)(sample.expand(len(generators) * nets, -1, -1)).shape[2]

    def forward(self, x: Tensor) -> Tensor:
        """[copy, batch, obs] to [copy, batch, width]."""
        output: Tensor = self.copies(x.unflatten(2, self.shape).clone())  # it may edit its input
        return output

    @staticmethod
    def _make(
        name: str,
        kind: type[nn.Module],
        space: spaces.Box,
        keywords: dict[str, Any],
        sample: Tensor,
    ) -> nn.Module:
        module = construct("agent.torso", kind, space, keywords)
        with torch.no_grad():
            output = module.eval()(sample.clone())  # which also builds lazy layers
        if not isinstance(output, Tensor) or output.ndim != 2 or len(output) != len(sample):
            found = list(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise SfrlError(
                f"agent.torso={name} must return one tensor [batch, width], and gave {found} for "
                f"observations {list(sample.shape)}"
            )
        return module

"""Which stored transitions an update learns from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array
from sfrl.core.streams import Uniforms
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay


class Sampler(ABC):
    """Random numbers are drawn on the host, and become a batch inside the update function."""

    def __init__(self, replay: Replay, seeds: Sequence[int], size: int) -> None:
        self.replay, self.uniforms = replay, Uniforms(seeds, "sample", size)

    @abstractmethod
    def draw(self, update: int) -> Tensor:
        """On the CPU, what `batch` needs for the update of this number."""

    def draw_ahead(self, update: int, steps: int) -> Tensor | None:
        """What `draw` will give after one more step is added, if no window of `steps` meets it."""
        return None

    @abstractmethod
    def batch(self, drawn: Tensor) -> Batch:
        """On the device, with fixed shapes and no read from the host."""

    def weighted(self, terms: dict[str, Tensor], progress: Tensor) -> dict[str, Tensor]:
        """See the loss of the last batch, and give it back with the samples' weights."""
        return terms

    def state(self) -> dict[str, Tensor]:
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:  # noqa: B027
        """Continue from `state`, which is on the CPU."""


class UniformSampler(Sampler):
    """Each of a run's own transitions is equally likely."""

    def __init__(self, replay: Replay, seeds: Sequence[int], size: int) -> None:
        super().__init__(replay, seeds, size)
        self._runs = np.arange(replay.runs)[:, None]

    def draw(self, update: int) -> Tensor:
        return self._rows(self._samples(update, self.replay.written))

    def draw_ahead(self, update: int, steps: int) -> Tensor | None:
        written, length = self.replay.written + 1, self.replay.length
        samples = self._samples(update, written)
        ages = (written - samples // self.replay.envs) % length
        # Adding a step also cuts off the one after it.
        return self._rows(samples) if ages.min() > steps else None

    def _samples(self, update: int, written: int) -> Array:
        """[run, batch] each one's number among its run's transitions, after `written` steps."""
        return (self.uniforms[update] * self._held(written)).astype(np.int64)

    def _held(self, written: int) -> int:
        return min(written, self.replay.length) * self.replay.envs

    def _rows(self, samples: Array) -> Tensor:
        return torch.from_numpy(self.replay.row_of(samples, self._runs))

    def batch(self, drawn: Tensor) -> Batch:
        return Batch(self.replay, drawn)


class RecentSampler(UniformSampler):
    """A transition's age, as a share of the oldest's, is a uniform number to 1 + `recency`."""

    def __init__(self, replay: Replay, seeds: Sequence[int], size: int, recency: float) -> None:
        super().__init__(replay, seeds, size)
        self._power = 1 + recency

    def _samples(self, update: int, written: int) -> Array:
        held = self._held(written)
        ages = (self.uniforms[update] ** self._power * held).astype(np.int64)
        return (written * self.replay.envs - 1 - ages) % held

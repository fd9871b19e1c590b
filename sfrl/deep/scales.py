"""The size of a network's inputs and outputs, which follows each run's data as it comes."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array, State
from sfrl.deep.uploads import upload

COLUMNS = ("obs", "features", "discount")
BLOCK_VALUES = 2**22
MAX_HORIZON = 100.0
GROWTH_OF_DATA, GROWTH_OF_RANGE = 1.1, 1.5
"""Scales move when either has grown by this factor since they last did."""
MOST_DEVIATIONS = 8
"""An input's range spans at most this many units, however seldom it reaches its ends."""
NEGLIGIBLE = 1e-18
"""The scale of a feature that has always been 0, which keeps its ψ at 0 too."""


class Rescaling(NamedTuple):
    obs_mean: Tensor  # [run, vector] of all that is no image
    obs_gain: Tensor  # [run, vector] 0 for an input that has never varied
    psi_offset: Tensor  # [run, feature]
    psi_scale: Tensor  # [run, feature]
    runs: Tensor  # [run] a mask of those whose scales move
    keep_outputs: bool  # false while the network has learned nothing of these features
    sample: Tensor | None = None  # [run, sample, obs] at such a time, to scale images by


class Scales:
    """Sums over all of each run's transitions. They are kept on the host, where the data is."""

    def __init__(self, runs: int, obs_size: int, features: int) -> None:
        self._columns = np.cumsum([obs_size, features, features])
        self._shape = runs, self._columns[-1] + 1
        self._clear()

    def start_from(self, *columns: Tensor) -> None:
        """Forget all else, and count replay's `COLUMNS` [time, run, env, ...]."""
        self._clear()
        steps = max(1, BLOCK_VALUES // (math.prod(columns[0].shape[1:3]) * self._shape[1]))
        for start in range(0, len(columns[0]), steps):
            block = (column[start : start + steps].transpose(0, 1) for column in columns)
            self.add(*(x.flatten(1, 2).cpu().numpy() for x in block))

    def _clear(self) -> None:
        self._count = self._next_move = 0
        self._sum, self._squares, self._allowed_range = np.zeros((3, *self._shape))
        self._low, self._high = np.full(self._shape, np.inf), np.full(self._shape, -np.inf)

    def add(self, obs: Array, features: Array, discount: Array) -> None:
        """Count observations and φ [run, sample, width], with their γ_t [run, sample]."""
        ending = 1.0 - discount.astype(np.float32)[..., None]
        x = np.concatenate([obs, features, features * ending, ending], 2, dtype=np.float64)
        self._count += x.shape[1]
        self._sum += x.sum(1)
        self._squares += np.einsum("rsw,rsw->rw", x, x)
        np.minimum(self._low, x.min(1), out=self._low)
        np.maximum(self._high, x.max(1), out=self._high)

    def rescaling(self, device: torch.device) -> Rescaling | None:
        """New scales, if it is time for any run's to move."""
        spread, is_first = self._high - self._low, not self._next_move
        runs = (spread > self._allowed_range).any(1)
        if self._count >= self._next_move:
            runs[:], self._next_move = True, int(self._count * GROWTH_OF_DATA) + 1
        if not runs.any():
            return None
        self._allowed_range[runs] = GROWTH_OF_RANGE * spread[runs]
        with np.errstate(all="ignore"):  # a run that has diverged may hold anything
            arrays = [x.astype(np.float32) for x in self._scales()]
        mean, gain, offset, scale, moved = (
            upload(torch.tensor(x), device) for x in (*arrays, runs)
        )
        return Rescaling(mean, gain, offset, scale, moved, not is_first)

    def _scales(self) -> tuple[Array, Array, Array, Array]:
        obs, phi, phi_ending, ending = np.split(self._sum / self._count, self._columns, 1)
        obs_2, phi_2, _, ending_2 = np.split(self._squares / self._count, self._columns, 1)
        spread = (self._high - self._low)[:, : self._columns[0]]
        deviation = np.maximum(np.sqrt(np.abs(obs_2 - obs**2)), spread / MOST_DEVIATIONS)
        gain = np.where(spread > 1e-6 * np.abs(obs), 1 / deviation, 0)

        # The offset is the best constant ψ, and the scale is what its TD errors add up to.
        horizon = 1 / np.maximum(ending, 1 / MAX_HORIZON)
        offset = phi * horizon
        error = np.sqrt(np.abs(phi_2 - 2 * offset * phi_ending + offset**2 * ending_2))
        rounding = 1e-3 * np.abs(offset) + NEGLIGIBLE
        return obs, gain, offset, np.maximum(error * np.sqrt(horizon), rounding)

    def state(self) -> State:
        sums = np.stack([self._sum, self._squares, self._allowed_range, self._low, self._high])
        return {"sums": sums, "counts": np.array([self._count, self._next_move])}

    def restore(self, state: State) -> None:
        self._sum, self._squares, self._allowed_range, self._low, self._high = state["sums"].copy()
        self._count, self._next_move = state["counts"].tolist()

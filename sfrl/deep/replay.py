"""Replay on the training device."""

from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array, State

T = TypeVar("T")


class Transitions(NamedTuple, Generic[T]):
    """Replay's columns, each [..., width]."""

    obs: T
    next_obs: T  # before any reset
    features: T
    action: T
    discount: T  # γ, or 0 where the episode terminated
    follows: T  # 1 where this step continues the episode of the step stored before it
    probability: T  # μ(action | obs)
    task: T  # the task that was being played
    reward: T  # its reward


def column_widths(obs_size: int, features: int) -> Transitions[int]:
    return Transitions(obs_size, obs_size, features, 1, 1, 1, 1, 1, 1)


def column_starts(widths: Transitions[int]) -> Transitions[int]:
    return Transitions(*accumulate([0, *widths[:-1]]))


class Replay:
    """One ring [time, run, env, column], so that a write is one copy and a sample one gather.

    Nothing `follows` across the write position: the row there is still zero, or is the oldest and
    has lost the step before it. So a window needs no other test of where to stop.
    """

    def __init__(
        self, length: int, runs: int, envs: int, widths: Transitions[int], device: torch.device
    ) -> None:
        self.table = torch.zeros(length, runs, envs, sum(widths), device=device)
        self.written = 0  # steps of the copies
        self._widths = list(widths)
        self._follows = column_starts(widths).follows
        self._run_starts = envs * np.arange(runs)[:, None]
        self._rows_per_step = runs * envs
        self._rows = self.table.flatten(0, 2)

    @property
    def filled(self) -> int:
        return min(self.written, len(self.table))

    def add(self, step: Transitions[Array]) -> None:
        """Store one step of every copy, given as columns [run, env, width]."""
        length = len(self.table)
        row = np.concatenate(step, axis=-1, dtype=np.float32)
        self.table[self.written % length] = torch.from_numpy(row)
        self.written += 1
        if self.written >= length:
            self.table[self.written % length, :, :, self._follows] = 0

    def draw(self, uniform: Array, steps: int | None = None) -> Tensor:
        """Turn numbers [run, batch] in [0, 1) into uniformly drawn rows of each run, on the CPU.

        They come from the first `steps` steps, by default all that are stored.
        """
        envs = self.table.shape[2]
        time, env = np.divmod((uniform * ((steps or self.filled) * envs)).astype(np.int64), envs)
        return torch.from_numpy(time * self._rows_per_step + env + self._run_starts)

    def time_of(self, rows: Tensor) -> Tensor:
        return rows // self._rows_per_step

    def windows(self, rows: Tensor, steps: int) -> Transitions[Tensor]:
        """The `steps` that start at `rows` [run, batch], as columns [run, time, batch, width]."""
        runs, batch = rows.shape
        if steps > 1:
            stride = self._rows_per_step
            ahead = torch.arange(0, steps * stride, stride, device=rows.device)
            rows = (rows[:, None] + ahead[:, None]) % len(self._rows)
        return self.columns(self._rows.index_select(0, rows.view(-1)).view(runs, steps, batch, -1))

    def columns(self, rows: Tensor) -> Transitions[Tensor]:
        """Views of `rows` [..., column]."""
        return Transitions(*rows.split_with_sizes(self._widths, -1))

    def contents(self) -> Transitions[Tensor]:
        """A copy of all that is stored, as columns [run, sample, width]."""
        return self.columns(self.table[: self.filled].transpose(0, 1).flatten(1, 2))

    def overwrite_features(self, features: Tensor) -> None:
        """Replace φ by `features` [run, sample, feature], in the order of `contents`."""
        stored = self.columns(self.table[: self.filled]).features
        stored[:] = features.unflatten(1, (self.filled, -1)).transpose(0, 1)

    def inherit(self, state: State) -> None:
        """Start with the latest steps in the `state` of a ring of any length."""
        rows, written = state["rows"], int(state["written"])
        latest = np.arange(written - min(len(rows), len(self.table)), written) % len(rows)
        self.restore({"rows": rows[latest], "written": np.array(len(latest))})
        self.table[0, :, :, self._follows] = 0

    def state(self) -> State:
        rows = self.table[: self.filled].cpu().numpy()
        return {"rows": rows, "written": np.array(self.written)}

    def restore(self, state: State) -> None:
        self.table[: len(state["rows"])] = torch.from_numpy(state["rows"])
        self.written = int(state["written"])

"""Replay on the training device."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import FRAMES, Array, State
from sfrl.deep.uploads import upload_together

Transitions = dict[str, Array]
"""Arrays by the name of their column. `Batch` says what each holds."""
Index = TypeVar("Index", Tensor, Array)


class Column(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...] = ()


def transition_columns(obs_size: int, features: int, rewards: bool = False) -> dict[str, Column]:
    """With `rewards`, for an agent that knows its tasks only by them."""
    columns = {
        "obs": Column(torch.float32, (obs_size,)),
        "action": Column(torch.int64),
        "next_obs": Column(torch.float32, (obs_size,)),
        "features": Column(torch.float32, (features,)),
        "discount": Column(torch.float32),
        "follows": Column(torch.bool),
        "probability": Column(torch.float32),
        "task": Column(torch.int64),
    }
    return columns | ({"reward": Column(torch.float32)} if rewards else {})


class Replay:
    """A ring [time, run, env, ...] for each column.

    Nothing `follows` across the write position: the step there is still zero, or is the oldest and
    has lost the step before it. So a window needs no other test of where to stop.
    """

    def __init__(
        self, columns: Mapping[str, Column], length: int, runs: int, envs: int, device: torch.device
    ) -> None:
        self.length, self.runs, self.envs, self.device = length, runs, envs, device
        self.written = 0  # steps of the copies
        self.stride = runs * envs  # rows in one step
        self.columns = {
            name: torch.zeros(length, runs, envs, *shape, dtype=dtype, device=device)
            for name, (dtype, shape) in columns.items()
        }
        self.rows = {name: column.flatten(0, 2) for name, column in self.columns.items()}
        """The same memory as [row, ...]."""
        # NumPy writes a few values several times faster.
        self._arrays = {name: x.numpy() for name, x in self.columns.items() if x.is_cpu}

    @property
    def filled(self) -> int:
        return min(self.written, self.length)

    @property
    def room(self) -> int:
        """It changes only when stored values move to new memory."""
        return self.length

    def add(self, step: Transitions) -> None:
        """Store one step of every copy, given as arrays [run, env, ...]."""
        self._add(step, {})

    def _add(self, step: Transitions, others: dict[str, Array]) -> dict[str, Tensor]:
        """`others` go to the device in the same transfer as the step."""
        time = self.written % self.length
        if self._arrays:
            self._write(time, step)
            there = {name: torch.from_numpy(x) for name, x in others.items()}
        else:
            own = {name: step[name] for name in self.columns}
            there = upload_together(own | others, self.device)
            for name, column in self.columns.items():
                column[time].copy_(there[name])
        self.written += 1
        if self.written >= self.length:
            self.columns["follows"][self.written % self.length].zero_()
        return there

    def load(self, steps: Transitions) -> None:
        """Start with the latest of `steps` [time, run or 1, env, ...], as many as fit."""
        self.written = min(len(steps["obs"]), self.length)
        self._write(slice(self.written), {x: steps[x][-self.written :] for x in self.columns})
        self.columns["follows"][0] = False

    def fetch(self, name: str, rows: Tensor) -> Tensor:
        """A column's values [..., *shape] at `rows` [...]."""
        column = self.rows[name]
        return column.index_select(0, rows.reshape(-1)).view(*rows.shape, *column.shape[1:])

    def row_of(self, sample: Index, run: Index) -> Index:
        """The row of a run's `sample`, which counts its transitions by time, and then by copy."""
        rows: Index = (sample // self.envs * self.runs + run) * self.envs + sample % self.envs
        return rows

    def rows_at(self, time: int) -> Tensor:
        """[run, env] the rows of one step."""
        first = time % self.length * self.stride
        return torch.arange(first, first + self.stride, device=self.device).view(self.runs, -1)

    def stored_rows(self) -> Tensor:
        """[run, sample] the rows that have been written, in the order of `contents`."""
        rows = torch.arange(self.filled * self.stride, device=self.device)
        return rows.view(-1, self.runs, self.envs).transpose(0, 1).flatten(1)

    def spread(self, name: str, most: int) -> Tensor:
        """[run, sample, ...] up to `most` of a column's values, from all over what is stored."""
        count = min(most, max(1, self.filled) * self.envs)
        sample = torch.arange(count, device=self.device) * (self.filled * self.envs) // count
        runs = torch.arange(self.runs, device=self.device).unsqueeze(1)
        return self.fetch(name, self.row_of(sample, runs))

    def stored(self, name: str) -> Tensor:
        """A view [time, run, env, ...] of the part of a column that has been written."""
        return self.columns[name][: self.filled]

    def contents(self, *names: str) -> list[Tensor]:
        """All that is stored in these columns, each as [run, sample, ...]."""
        return [self.stored(name).transpose(0, 1).flatten(1, 2) for name in names]

    def _write(self, time: int | slice, values: Transitions) -> None:
        for name, column in self.columns.items():
            if self._arrays:
                self._arrays[name][time] = values[name]
            else:
                # With no second copy on either side, which might not fit.
                column[time].copy_(torch.from_numpy(np.require(values[name], None, ["C", "W"])))

    def state(self, copy: bool = True) -> State:
        """Without `copy`, the arrays change as soon as the next step is added."""
        arrays = {name: self.stored(name).to("cpu", copy=copy).numpy() for name in self.columns}
        return arrays | {"written": np.array(self.written)}

    def restore(self, state: State) -> None:
        self._write(slice(len(state["obs"])), state)
        self.written = int(state["written"])


def in_order(state: State) -> Transitions:
    """The steps [time, run, env, ...] in a replay's `state`, oldest first."""
    written = int(state["written"])
    return {
        name: x if name.startswith(FRAMES) else np.roll(x, -written, 0)
        for name, x in state.items()
        if name != "written"
    }

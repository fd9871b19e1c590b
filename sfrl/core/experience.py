"""A uniform sample of each run's transitions, for new tasks to be fitted on.

Nothing learns from it. It keeps the environment's own φ even where the agent never sees that, so
that an evaluation can label it with any task's rewards.
"""

import numpy as np

from sfrl.core.samples import Samples
from sfrl.core.state import Array, State

FEWEST, MOST, BYTES = 1000, 8192, 2**24
"""A run keeps as many transitions as fit in the bytes, within these bounds."""


class Experience:
    """A reservoir. Which transitions it keeps depends only on how many came before them."""

    _columns: State

    def __init__(self, runs: int) -> None:
        self._runs = runs
        self.restore({})

    def add(self, step: dict[str, Array]) -> None:
        """Offer transitions [run or 1, sample, ...], by the names of replay's columns."""
        values = {name: step[name] for name in ("obs", "action", "next_obs", "features")}
        values["terminated"] = step["discount"] == 0
        self._columns = self._columns or self._empty(values)
        if not self._columns["features"].shape[2]:  # it began from a run that had kept no φ
            shape = *self._columns["features"].shape[:2], step["features"].shape[2]
            self._columns["features"] = np.full(shape, np.nan, np.float32)
        size, count = self._columns["obs"].shape[1], step["obs"].shape[1]
        numbers = np.arange(self._count, self._count + count)
        self._count += count
        slots = np.where(numbers < size, numbers, self._random.random(count) * (numbers + 1))
        if len(kept := np.flatnonzero(slots < size)):
            slots = slots[kept].astype(np.int64)
            for name, column in self._columns.items():
                column[:, slots] = values[name][:, kept]

    def add_steps(self, steps: dict[str, Array]) -> None:
        """Offer transitions [time, run or 1, env, ...], as replay holds them."""
        if count := len(steps["obs"]) * steps["obs"].shape[2]:
            by_run = {name: x.swapaxes(0, 1) for name, x in steps.items() if x.ndim > 2}
            self.add({name: x.reshape(len(x), count, *x.shape[3:]) for name, x in by_run.items()})

    def of(self, run: int) -> Samples | None:
        """A copy of one run's transitions, if it has any."""
        kept = {name: x[run, : self._count].copy() for name, x in self._columns.items()}
        return Samples(**kept) if kept else None

    def state(self) -> State:
        kept = {name: x[:, : self._count].copy() for name, x in self._columns.items()}
        return kept | {"count": np.array(self._count)}

    def restore(self, state: State) -> None:
        self._count = int(state.get("count", 0))
        self._random = np.random.Generator(np.random.PCG64(0).advance(self._count))
        kept = {name: x for name, x in state.items() if name != "count"}
        self._columns = self._empty(kept) if kept else {}
        for name, x in kept.items():
            self._columns[name][:, : x.shape[1]] = x

    def _empty(self, like: State) -> State:
        size = np.clip(BYTES // (2 * like["obs"][0, 0].nbytes), FEWEST, MOST)
        return {
            name: np.zeros((self._runs, size, *x.shape[2:]), _stored(x)) for name, x in like.items()
        }


def _stored(values: Array) -> type | np.dtype[np.generic]:
    return np.float32 if values.dtype.kind == "f" else values.dtype

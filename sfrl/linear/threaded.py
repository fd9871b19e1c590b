"""Independent runs, advanced in step on a pool of threads."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, Protocol, TypeVar

import numpy as np

from sfrl.core.state import Array, State, nest, part
from sfrl.core.trainer import SLICE_SECONDS


class Run(Protocol):
    """One seed's work. It shares nothing that changes with any other."""

    step: int
    """It stays at the step that diverged."""

    @property
    def diverged(self) -> bool: ...

    def advance(self, limit: int) -> None: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


AnyRun = TypeVar("AnyRun", bound=Run)


class ThreadedTrainer(Generic[AnyRun]):
    """Sizes its slices by the clock, which is safe because results do not depend on them."""

    def __init__(self, runs: Sequence[AnyRun], steps: int, threads: int) -> None:
        self.step = 0
        self.diverged: Array = np.zeros(len(runs), bool)
        self._runs, self._steps = runs, steps
        self._threads = min(threads, len(runs))
        self._slice = 1

    def advance(self, limit: int) -> None:
        stop = min(limit, self._steps, self.step + self._slice)
        if stop <= self.step:
            return
        started = time.perf_counter()
        self._in_threads(lambda run: run.advance(stop), self._runs)
        rate = (stop - self.step) / (time.perf_counter() - started)
        self._slice = max(1, min(4 * self._slice, int(rate * SLICE_SECONDS)))
        # A job ends where its last run diverges, which must not be wherever this slice does.
        self.step = stop if self.diverged.all() else max(run.step for run in self._runs)
        self.diverged = np.array([run.diverged for run in self._runs])

    def state(self) -> State:
        runs = nest(**{str(index): run.state() for index, run in enumerate(self._runs)})
        return nest(runs=runs) | {"step": np.array(self.step)}

    def restore(self, state: State) -> None:
        self.step = int(state["step"])
        runs = part(state, "runs")
        for index, run in enumerate(self._runs):
            run.restore(part(runs, str(index)))
        self.diverged = np.array([run.diverged for run in self._runs])

    def _in_threads(self, work: Callable[[AnyRun], None], runs: Sequence[AnyRun]) -> None:
        if self._threads == 1:
            for run in runs:
                work(run)
            return
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(work, runs))

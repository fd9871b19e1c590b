"""Which training task each copy of the environment plays, and when."""

import math
from abc import ABC, abstractmethod

import numpy as np

from sfrl.core.samples import GOLDEN_RATIO
from sfrl.core.state import Array, State
from sfrl.core.streams import Uniforms

LONGEST_TURN = 1000
TURNS_PER_TASK = 40
"""How often the task with the least share is handed out, which bounds the error in its share."""
GRACES_PER_TURN = 10
"""An episode may run on into the next turn for one such part of it."""


class Schedule(ABC):
    task: Array  # [run, env] the number of the task that each copy is playing

    @abstractmethod
    def advance(self, step: int, ended: Array) -> None:
        """Bring `task` up to `step` transitions. `ended` [run, env] marks new episodes."""

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """`advance` is called next."""


class InTurn(Schedule):
    """All copies play one task after another. After `steps`, the last task with a share goes on."""

    def __init__(self, shares: Array, steps: int) -> None:
        self._ends = (shares.cumsum() / shares.sum() * max(1, steps)).round()
        self._next_turn = 0.0

    def advance(self, step: int, ended: Array) -> None:
        if step >= self._next_turn:
            task = self._ends.searchsorted(min(step, self._ends[-1] - 1), "right")
            self.task = np.full(ended.shape, task)
            self._next_turn = self._ends[task] if step < self._ends[-1] else np.inf

    def restore(self, state: State) -> None:
        self._next_turn = 0.0


class Together(Schedule):
    """Tasks lie along [0, 1) by their shares, and the copies stand on it at even spaces.

    With each turn they all shift along it. A copy moves on when its episode ends, or after a time
    of grace. So the shares hold however long a task's episodes are, even if none ends.
    For the first `sampling_steps` every step is a turn, so that every task's rewards are met.
    """

    def __init__(
        self, shares: Array, steps: int, runs: int, envs: int, sampling_steps: int = 0
    ) -> None:
        self._ends = (shares.cumsum() / shares.sum())[:-1]
        turns = math.ceil(TURNS_PER_TASK * shares.sum() / shares[shares > 0].min() / envs)
        self._grace = max(1, steps // (turns * GRACES_PER_TURN))
        self._places, self._sampling_steps = (np.arange(envs) + 0.5) / envs, sampling_steps
        self._turns = np.zeros((runs, envs), np.int64)
        self._settled_until = 0

    def advance(self, step: int, ended: Array) -> None:
        if step < self._settled_until and not ended.any():
            return
        graces = step // self._grace
        overdue = np.maximum(self._turns, (graces - 1) // GRACES_PER_TURN)
        self._turns = np.where(ended, graces // GRACES_PER_TURN, overdue)
        shifts, self._settled_until = self._turns, (graces + 1) * self._grace
        if step < self._sampling_steps:
            shifts, self._settled_until = shifts + step // len(self._places), 0
        self.task = self._ends.searchsorted((self._places + shifts * GOLDEN_RATIO) % 1, "right")

    def state(self) -> State:
        return {"turns": self._turns}

    def restore(self, state: State) -> None:
        self._turns, self._settled_until = state["turns"], 0


class Fixed(Schedule):
    """Each copy keeps one task. Every task has a copy, and the rest go by the shares."""

    def __init__(self, shares: Array, runs: int, envs: int) -> None:
        tasks = list(range(len(shares)))
        while len(tasks) < envs:
            tasks.append(int((shares / shares.sum() * envs - np.bincount(tasks)).argmax()))
        self.task = np.tile(tasks, (runs, 1))

    def advance(self, step: int, ended: Array) -> None:
        pass


class Drawn(Schedule):
    """Each episode is played for one of `count` tasks at random, and a long one for several."""

    def __init__(self, count: int, draws: Uniforms) -> None:
        self._count, self._draws = count, draws

    def advance(self, step: int, ended: Array) -> None:
        time = step // ended.shape[1]
        if time % LONGEST_TURN == 0:
            self.task = (self._draws[time] * self._count).astype(np.int64)
        elif ended.any():
            self.task = np.where(
                ended, (self._draws[time] * self._count).astype(np.int64), self.task
            )

    def state(self) -> State:
        return {"task": self.task}

    def restore(self, state: State) -> None:
        self.task = state["task"]

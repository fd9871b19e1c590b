"""Copies of a slow environment, shared out over this process and others."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any, TypeVar

import cloudpickle
import gymnasium
import psutil

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.envs.gym.copies import Copies, Copy, Orders, Recipe
from sfrl.envs.gym.repeatability import Habits, trial

T = TypeVar("T")

SECONDS_PER_PROCESS = 1e-3
"""With less work than this in each step, a process costs about as much as it saves."""
SECONDS_TO_CLOSE = 5


def copies_for(recipe: Recipe, habits: Habits, count: int) -> "Copies | SharedCopies":
    """In several processes, if that is faster for `count` copies and gives the same bits."""
    worth = int(count * habits.trial.seconds / SECONDS_PER_PROCESS)
    processes = min(machine.threads(), count, worth)
    if processes > 1 and habits.repeatable and not multiprocessing.current_process().daemon:
        shared = SharedCopies(recipe, processes)
        if shared.start(habits):
            return shared
        shared.close()
    return Copies(recipe, habits.repeatable)


class SharedCopies:
    """As `Copies`. Of n processes, number i holds copies i, i + n, ..., and this is number 0."""

    def __init__(self, recipe: Recipe, processes: int) -> None:
        self._recipe, self._count = recipe, processes
        self._own = Copies(recipe, repeatable=True)
        self._pipes: list[Connection] = []
        self._workers: list[Any] = []
        # At exit this runs before multiprocessing waits for its children.
        self._end = Finalize(self, _end, (self._pipes, self._workers), exitpriority=0)

    def start(self, habits: Habits) -> bool:
        """Whether the workers can make the environment, and it behaves there as it does here."""
        # Unlike fork, loky is safe beside threads. Unlike spawn, it never reruns the user's script.
        from joblib.externals.loky.backend import get_context

        context = get_context("loky")
        try:
            setup = cloudpickle.dumps((self._recipe, gymnasium.registry.get(self._recipe.id)))
            for _ in range(self._count - 1):
                ours, theirs = context.Pipe()
                worker = context.Process(target=_serve, args=(theirs, setup))
                worker.start()
                theirs.close()
                self._pipes.append(ours)
                self._workers.append(worker)
            trials = self.run(trial, dict.fromkeys(range(self._count), 0))
        except Exception:  # a factory may hold what cannot be pickled, such as a connection
            return False
        return all(habits.trial.matches(other) for other in trials)

    def run(self, work: Callable[[Copy, Any], T], orders: Orders) -> list[T]:
        shares: list[Orders] = [{} for _ in range(self._count)]
        for index, order in orders.items():
            shares[index % self._count][index // self._count] = order
        busy = [(i, pipe) for i, pipe in enumerate(self._pipes, 1) if shares[i]]
        try:
            for i, pipe in busy:
                pipe.send((work, shares[i]))
            results = {0: iter(self._own.run(work, shares[0]))}
            results |= {i: iter(_receive(pipe)) for i, pipe in busy}
        except BaseException:
            self._end()  # answers that are still on their way would be taken for later ones
            raise
        return [next(results[index % self._count]) for index in orders]

    def close(self) -> None:
        self._end()
        self._own.close()


def _receive(pipe: Connection) -> Any:
    try:
        failure, answer = pipe.recv()
    except (EOFError, ConnectionError):
        raise SfrlError(
            "a process that stepped the environment has died. To see why, step it in this "
            "process: set OMP_NUM_THREADS=1."
        ) from None
    if failure:
        raise failure(answer)
    return answer


def _serve(pipe: Connection, setup: bytes) -> None:
    """Work until the pipe closes, as it does however the parent ends."""
    # A signal to the whole group leaves the parent time to finish its step and save.
    for name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    try:
        recipe, registered = cloudpickle.loads(setup)
    except Exception:  # the parent steps every copy itself
        return
    if registered and ":" not in recipe.id:
        gymnasium.registry[registered.id] = registered
    with closing(Copies(recipe, repeatable=True)) as copies, suppress(EOFError, ConnectionError):
        while True:
            work, orders = pipe.recv()
            answer: tuple[type[Exception] | None, Any]
            try:
                answer = None, copies.run(work, orders)
            except SfrlError as error:
                answer = SfrlError, str(error)
            except Exception:
                answer = RuntimeError, f"the environment failed:\n{traceback.format_exc()}"
            pipe.send(answer)


def _end(pipes: list[Connection], workers: list[Any]) -> None:
    for pipe in pipes:
        pipe.close()
    for worker in workers:
        worker.join(SECONDS_TO_CLOSE)
        if worker.is_alive():
            psutil.Process(worker.pid).kill()
            worker.join()

"""Holding a request to stop until there is a checkpoint to stop at."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self


class Stopped(BaseException):
    """A signal ended training, after a checkpoint was saved."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = 128 + number

    def __reduce__(self) -> tuple[Any, ...]:  # launchers send exceptions between processes
        return Stopped, (self.exit_code - 128, str(self))


class DeferredSignals:
    """Notes SIGINT, SIGTERM and a launcher's SIGUSR2, for the loop to act on between slices."""

    def __init__(self) -> None:
        self.pending: list[int] = []
        self.ended_by: int | None = None
        self._previous: dict[int, Any] = {}
        self._at_once: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            requeue = getattr(signal, "SIGUSR2", None)
            if requeue and callable(signal.getsignal(requeue)):
                numbers.append(requeue)
            self._previous = {number: signal.signal(number, self._note) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.pending.append(number)
        if action := self._at_once:
            self._at_once = None  # it must not interrupt itself
            action()
            self._at_once = action
        elif self.pending.count(signal.SIGINT) > 1:
            raise Stopped(number, "Stopped without saving. The last checkpoint is whole.")

    @contextmanager
    def answered_at_once(self, action: Callable[[], None]) -> Iterator[None]:
        """For work that changes nothing, so that `action` is safe at any moment of it."""
        self._at_once = action
        try:
            yield
        finally:
            self._at_once = None

    def deliver(self, message: str) -> None:
        """Stop, unless a launcher has its own handler: submitit requeues the job from there."""
        while self.pending:
            number = self.ended_by = self.pending.pop(0)
            handler = self._previous[number]
            if not callable(handler) or handler is signal.default_int_handler:
                raise Stopped(number, message)
            handler(number, None)
            self.ended_by = None

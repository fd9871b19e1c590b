"""Holding a request to stop until there is a checkpoint to stop at."""

import signal
import threading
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
        self._previous: dict[int, Any] = {}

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

    def deliver(self, message: str) -> None:
        """Stop, unless a launcher has its own handler: submitit requeues the job from there."""
        while self.pending:
            number = self.pending.pop(0)
            handler = self._previous[number]
            if not callable(handler) or handler is signal.default_int_handler:
                raise Stopped(number, message)
            handler(number, None)

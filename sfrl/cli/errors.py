"""Turning what a user can fix into one message and an exit code."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sfrl.core.errors import SfrlError
from sfrl.runs.signals import Stopped


@contextmanager
def one_message(*also: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (SfrlError, OSError, *also)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log in ASCII must not end a run at its first ψ
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except expected as error:
        cause = error.__cause__ if isinstance(error, also) else None
        sys.exit(f"error: {error}" + (f"\n{cause}" if cause else ""))
    except Stopped as stop:
        print(stop, file=sys.stderr)
        sys.exit(stop.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)

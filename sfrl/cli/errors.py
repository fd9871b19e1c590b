"""Turning what a user can fix into one message and an exit code."""

import io
import re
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
        sys.exit(f"error: {_of_config(error) if isinstance(error, also) else error}")
    except Stopped as stop:
        print(stop, file=sys.stderr)
        sys.exit(stop.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)


def _of_config(error: Exception) -> str:
    """Hydra would advise a `+` before any unknown key, which helps only among keyword arguments."""
    unknown = re.match(r"Could not override '(.*)'\.\nTo append", str(error))
    if unknown and "kwargs." not in unknown[1]:
        return (
            f"{unknown[1]} is no setting under these choices of experiment=, env=, agent=, "
            "returns=, features= and logger=. Leave it out and add `--cfg job` to list them."
        )
    return str(error) + (f"\n{error.__cause__}" if error.__cause__ else "")

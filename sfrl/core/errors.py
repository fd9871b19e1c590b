"""Telling the errors that users are meant to see from the rest."""

import traceback


class SfrlError(ValueError):
    """A problem that the user can fix. Commands print its message without a traceback."""


def raised_by(error: BaseException, packages: tuple[str, ...]) -> bool:
    """Whether an error began in one of these packages, and not in the user's own code."""
    while isinstance(error.__context__, type(error)):  # Gymnasium raises some again
        error = error.__context__
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__", "").partition(".")[0] in packages

"""The one exception that users are meant to see."""


class SfrlError(ValueError):
    """A problem that the user can fix. Commands print its message without a traceback."""

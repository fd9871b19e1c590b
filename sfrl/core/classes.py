"""Classes that a config names."""

import pkgutil
from typing import Any, TypeVar

from sfrl.core.errors import SfrlError

T = TypeVar("T")


def load_class(key: str, name: str, base: type[T]) -> type[T]:
    """The class `module:Class`. A saved run may name anything, so all else is refused uncalled."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SfrlError(
            f"cannot import {key}={name}: {error}. Write it as module:Class, with the module's "
            "file in the working folder or on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SfrlError(f"{key}={name} is not a subclass of {base.__module__}.{base.__name__}")
    return found


def construct(key: str, kind: type[T], first: Any, keywords: dict[str, Any]) -> T:
    """`kind(first, **keywords)`. An error inside the constructor keeps its traceback."""
    try:
        return kind(first, **keywords)  # type: ignore[call-arg]
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        raise SfrlError(f"{key} does not take {key}_kwargs={keywords}: {error}") from None

"""Nested values as users give them: by dotted key, and as checked settings."""

from typing import Any, TypeVar

from pydantic import ValidationError

from sfrl.core.errors import SfrlError
from sfrl.core.settings import Settings

S = TypeVar("S", bound=Settings)


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values of nested dicts, by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def validated(kind: type[S], values: Any) -> S:
    """Build settings, or raise one message that names each bad key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            # Pydantic puts a union's tag, the group's `kind`, after the group's name.
            path = problem["loc"]
            if path[:1] in (("env",), ("agent",), ("features",)):
                path = path[:1] + path[2:]
            key, reason = ".".join(map(str, path)), problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = "unknown key"
            elif not isinstance(problem["input"], dict):
                key += f"={problem['input']}"
            problems.append(f"{key}: {reason}" if key else reason)
        raise SfrlError("; ".join(problems)) from None

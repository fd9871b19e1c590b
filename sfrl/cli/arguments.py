"""Command-line arguments, rewritten so that Hydra's grammar leaves a user's text as it is."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from sfrl.core.settings import Settings

ASSIGNMENT = re.compile(r"([+]{0,2})([\w./]+)=(.*)", re.DOTALL)
ATOM = re.compile(r"""'[^']*'|"[^"]*"|\$\{[^}]*\}|[^\[\]{},:\s][^\[\]{},:]*(?<!\s)""")
CALL = re.compile(r"\w+\s*\(")
SWEEP_FUNCTION = re.compile(r"(choice|glob|range|sort|shuffle|tag|str)\(.*\)")


def quoted(arguments: Sequence[str], settings: type[Settings]) -> list[str]:
    """The arguments, with quotes around what is text by the types of `settings`."""
    sweeping = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))

    def rewrite(argument: str) -> str:
        if not (found := ASSIGNMENT.fullmatch(argument)):
            return argument
        signs, key, value = found.groups()
        if key == "run_dir":
            value = _text(str(Path(value).expanduser()) if value.startswith("~/") else value)
        else:
            value = _value(value, _types(settings, key.split(".")), sweeping)
        return f"{signs}{key}={value}"

    return [rewrite(argument) for argument in arguments]


def _value(value: str, types: set[Any], sweeping: bool) -> str:
    is_container = value.startswith(("[", "{"))
    if types == {str} or (types and not types & {int, float, bool} and not is_container):
        if not sweeping or not value:
            return _text(value)
        if SWEEP_FUNCTION.fullmatch(value) or re.search(r"""['"\[{\\]""", value):
            return value if _parsed(value) else _text(value)
        return ",".join(map(_text, value.split(",")))
    if types == {tuple, str} and is_container:
        return ATOM.sub(lambda atom: _text(atom[0]), value)
    if _parsed(value):
        return value
    if is_container:  # a dict's keys cannot be quoted
        return ATOM.sub(lambda atom: atom[0] if _parsed(atom[0]) else _text(atom[0]), value)
    return ",".join(x if _parsed(x) else _text(x) for x in value.split(","))


def _text(value: str) -> str:
    """Hydra's own quotes and escapes still work, and so does null."""
    parsed = _parsed(value)
    is_text = parsed and not parsed.is_sweep_override() and isinstance(parsed.value(), str)
    if value == "null" or (is_text and value == value.strip() and not CALL.match(value)):
        return value
    return QuotedString(value, Quote.single).with_quotes()


def _parsed(value: str) -> Override | None:
    with suppress(HydraException):
        return OverridesParser.create().parse_override(f"key={value}")
    return None


def _types(annotation: Any, path: list[str]) -> set[Any]:
    """The plain types and containers that the setting at `path` admits, under any kind."""
    origin, members = get_origin(annotation), get_args(annotation)
    if members:
        members = members[:1] if origin is Annotated else members
        container = {origin} & {tuple, list, dict} if not path else set()
        return container.union(*(_types(member, path) for member in members))
    if path:
        field = getattr(annotation, "model_fields", {}).get(path[0])
        return _types(field.annotation, path[1:]) if field else set()
    return {annotation} - {NoneType, ...}

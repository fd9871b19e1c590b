"""Tasks from CSV, JSON and YAML files."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_TASKS
from sfrl.core.tasks import Tasks, parse_task

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".yaml", ".yml")
MAX_BYTES = 100_000_000
NAME_COLUMNS = ("name", "task", "task_name", "label", "id", "")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}%?")

Entries = Iterator[tuple[int, Any]]
"""Each task as `parse_task` takes it, after its line's number."""


class _LineError(Exception):
    """Arguments: the line's number, and what is wrong with it."""


def read_tasks(path: Path, features: Sequence[str]) -> Tasks:
    if path.stat().st_size > MAX_BYTES:
        raise SfrlError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a task file")
    data, suffix = path.read_bytes(), path.suffix.lower()
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8 or UTF-16, with or without a mark
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise SfrlError(
            f"{path}, line {line}: a character is not Unicode, and could be any of several. "
            'Save the file as UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from None
    if suffix == ".json":  # YAML reads JSON, tabs apart, and keeps line numbers
        text = text.replace("\t", " ")
    entries = _document(text) if suffix in SUFFIXES[3:] else _table(text, features)
    tasks = []
    try:
        for line, entry in entries:
            tasks.append(parse_task(entry, features, f"{path}, line {line}"))
            if len(tasks) > MAX_TASKS:
                raise _LineError(line, f"over the limit of {MAX_TASKS:,} tasks")
    except _LineError as error:
        raise SfrlError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
    except (yaml.YAMLError, csv.Error, RecursionError) as error:
        raise SfrlError(f"cannot read {path}: {error}") from None
    if not tasks:
        raise SfrlError(f"{path} holds no tasks")
    return Tasks([name for name, _ in tasks], np.array([w for _, w in tasks]))


def _tidy(cell: str) -> str:
    return re.sub(r"\s+(?=%)", "", cell.replace("−", "-"))


def _number(cell: str, line: int, decimal_marks: str) -> float:
    """`decimal_marks` are those that the file uses beyond doubt."""
    text = _tidy(cell)
    if not NUMBER.fullmatch(text):
        raise _LineError(line, f"{cell!r} is not a finite number" if cell else "a weight is empty")
    mark, other = (",", ".") if "," in text else (".", ",")
    if THOUSANDS.fullmatch(text) and (other in decimal_marks or mark not in decimal_marks + "."):
        raise _LineError(
            line, f"{cell!r} could be a decimal or thousands. Write it with no thousands separator."
        )
    return float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)


def _heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Rows that hold something, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    for _, row in rows:
        while row and not row[-1]:
            row.pop()
    margin = min((next(i for i, c in enumerate(row) if c) for _, row in rows if row), default=0)
    return [(line, row[margin:]) for line, row in rows if row]


def _table(text: str, features: Sequence[str]) -> Entries:
    by_heading = {_heading(name): name for name in features} | {name: name for name in features}

    def feature(cell: str) -> str | None:
        return by_heading.get(cell) or by_heading.get(_heading(cell))

    def numbers(row: list[str]) -> list[str]:
        return [cell for cell in map(_tidy, row) if NUMBER.fullmatch(cell)]

    def understood(delimiter: str) -> int:
        rows = _rows("\n".join(text.splitlines()[:50]), delimiter)
        return sum(len(numbers(row)) + 2 * sum(map(bool, map(feature, row))) for _, row in rows)

    rows = _rows(text, max("\t;,|", key=understood))
    rows = [(line, row) for line, row in rows if len(row) > 1 or not row[0].startswith("#")]
    plain = "".join(c for _, row in rows for c in numbers(row) if not THOUSANDS.fullmatch(c))
    marks = "".join(mark for mark in ".," if mark in plain)

    # Whatever stands above the header is a title.
    top = next((i for i, (_, row) in enumerate(rows) if all(map(feature, row[-1:]))), None)
    if top is None or any(len(numbers(row)) > 1 for _, row in rows[:top]):
        top = next((i for i, (_, row) in enumerate(rows) if len(row) > 1 or numbers(row)), 0)
    if rows and not numbers(rows[top][1]):
        (line, header), body = rows[top], rows[top + 1 :]
        columns = [feature(cell) for cell in header]
        _check_header(header, columns, features, line)
    else:
        body, header = rows[top:], []
        named = any(not numbers(row[:1]) and len(row) > len(features) for _, row in body)
        columns = [None] * named + list(features)

    for line, row in body:
        if row == header:
            continue
        if len(row) != len(columns) and not (len(row) + 1 == len(columns) and not columns[-1]):
            raise _LineError(line, f"expected {len(columns)} cells, and found {len(row)}")
        cells = dict(zip(columns, row, strict=False))
        name = cells.pop(None, "")
        yield line, {"name": name, "w": {k: _number(c, line, marks) for k, c in cells.items()}}


def _check_header(
    header: list[str], columns: list[str | None], features: Sequence[str], line: int
) -> None:
    for index, (cell, column) in enumerate(zip(header, columns, strict=True)):
        if column is None and _heading(cell) not in NAME_COLUMNS:
            raise _LineError(
                line, f"the column {cell!r} is neither `name` nor a feature, such as {features[0]}"
            )
        if column in columns[:index]:
            raise _LineError(line, f"two columns hold {column or 'names'}. Keep one.")


def _document(text: str) -> Entries:
    """A list of tasks, or a mapping from names to tasks; either may stand under `tasks`."""
    root = yaml.compose(text, yaml.SafeLoader)
    if isinstance(root, yaml.MappingNode):
        items = _items(root)
        root = items["tasks"] if set(items) == {"tasks"} else root
    if isinstance(root, yaml.MappingNode):
        for name, node in _items(root).items():
            entry = _value(node)
            yield _line(node), {"name": name} | (entry if isinstance(entry, dict) else {"w": entry})
    elif isinstance(root, yaml.SequenceNode):
        yield from ((_line(node), _value(node)) for node in root.value)
    elif root is not None:
        raise _LineError(_line(root), "expected a list of tasks")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _text(node: yaml.Node) -> str:
    """A scalar as it was typed, so that `no` and `007` stay names. Joins JSON's surrogate pairs."""
    if not isinstance(node.value, str):
        raise _LineError(_line(node), "expected a single value here")
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _items(node: yaml.MappingNode) -> dict[str, yaml.Node]:
    items: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if _text(key) in items:
            raise _LineError(_line(key), f"{key.value!r} appears twice. Keep one.")
        items[_text(key)] = value
    return items


def _value(node: yaml.Node, key: str = "w") -> Any:
    """A task or, under any other `key`, a name or a weight."""
    if key == "name":
        return "" if node.tag.endswith(":null") else _text(node)
    if key not in ("w", "weights"):
        return _number(_text(node), _line(node), ".")
    if isinstance(node, yaml.MappingNode):
        return {key: _value(value, key) for key, value in _items(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [_value(value, "weight") for value in node.value]
    return _text(node)

"""Tasks in a table, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from sfrl.tasks.files.cells import NUMBER, THOUSANDS, Entries, LineError, number, tidy

NAME_HEADINGS = ("name", "task", "task_name", "label", "id", "")
NAME, REMARKS = "\0name", "\0remarks"  # what a column holds, if not a feature


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str, features: Sequence[str]) -> Entries:
    known = {_heading(name): name for name in features} | {name: name for name in features}

    def features_in(cells: list[str]) -> list[str | None]:
        return [known.get(cell) or known.get(_heading(cell)) for cell in cells]

    def understood(delimiter: str) -> int:
        rows = _rows("\n".join(text.splitlines()[:50]), delimiter)
        return sum(len(_numbers(c)) + 2 * sum(map(bool, features_in(c))) for _, c in rows)

    rows = _rows(text, max("\t;,|", key=understood))
    certain = [c for _, cells in rows for c in _numbers(cells) if not THOUSANDS.fullmatch(c)]
    marks = "".join(set("".join(certain)) & set(".,"))

    # The header is the last row above the numbers that names a feature. Titles stand above it.
    first = next((i for i, (_, cells) in enumerate(rows) if _numbers(cells)), len(rows))
    headers = [i for i, (_, c) in enumerate(rows) if any(features_in(c)) and not _numbers(c)]
    header: list[str] = []
    if headers and all(len(_numbers(cells)) < 2 for _, cells in rows[: headers[0]]):
        (line, header), rows = rows[headers[0]], rows[headers[0] + 1 :]
        columns = _columns(Row(line, header), features_in(header), rows)
    else:
        if wide := [row for row in rows[:first] if len(row.cells) > 1]:
            raise LineError(wide[-1].line, f"no column is named as a feature, like {features[0]}")
        rows = rows[first:]
        named = any(not _numbers(c[:1]) and len(c) > len(features) for _, c in rows)
        columns = [NAME] * named + list(features)

    for line, cells in rows:
        if cells == header:
            continue
        if len(cells) > len(columns) or set(columns[len(cells) :]) - {NAME, REMARKS}:
            raise LineError(line, f"expected {len(columns)} cells, and found {len(cells)}")
        values = dict(zip(columns, cells, strict=False))
        name, _ = values.pop(NAME, ""), values.pop(REMARKS, "")
        if _heading(name).rstrip(":") in ("total", "grand_total", "sum"):
            raise LineError(
                line, f"{name!r} could be a task or a row of totals: rename or remove it"
            )
        yield line, {"name": name, "w": {k: number(c, line, marks) for k, c in values.items()}}


def _heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())


def _numbers(cells: list[str]) -> list[str]:
    return [cell for cell in map(tidy, cells) if NUMBER.fullmatch(cell)]


def _rows(text: str, delimiter: str) -> list[Row]:
    """The rows that hold more than a comment, without the empty cells around the table."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > 1 or (cells and not cells[0].startswith("#")):
            rows.append(Row(reader.line_num, cells))
    margin = min((next(i for i, c in enumerate(cells) if c) for _, cells in rows), default=0)
    return [Row(line, cells[margin:]) for line, cells in rows]


def _columns(header: Row, features: list[str | None], body: list[Row]) -> list[str]:
    """What each column holds."""
    columns: list[str] = []
    for index, (cell, feature) in enumerate(zip(header.cells, features, strict=True)):
        column = feature or (NAME if _heading(cell) in NAME_HEADINGS else REMARKS)
        if column == REMARKS and any(_numbers(cells[index : index + 1]) for _, cells in body):
            raise LineError(header.line, f"the column {cell!r} holds numbers, but is no feature")
        if column != REMARKS and column in columns:
            raise LineError(header.line, f"two columns hold {feature or 'names'}. Keep one.")
        columns.append(column)
    if NAME not in columns and columns[0] == REMARKS:
        columns[0] = NAME
    return columns

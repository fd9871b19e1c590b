"""Tasks in a table, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import dropwhile

import numpy as np

from sfrl.tasks.files.cells import NUMBER, THOUSANDS, Entries, number, refusal, refuse_transposed

NAME_HEADINGS = ("name", "task", "task_name", "label", "id")
NAME, REMARKS = "\0name", "\0remarks"  # what a column holds, if not a feature
NOT_A_TASK = re.compile(r"(grand |sub-?)?(totals?|sum|mean|average):?|#\D.*", re.IGNORECASE)
LIKE_A_WEIGHT = re.compile(r"true|false|yes|no|nan|#\S+|\W*(\d+[./])?\d+\W*|[x✓]", re.IGNORECASE)


def read_table(text: str, features: Sequence[str]) -> Entries:
    loose, exact = {_heading(name): name for name in features}, set(features)
    loose = loose if len(loose) == len(exact) else {}  # spelling is all that tells two apart

    def named(cells: list[str]) -> list[str]:
        return [cell if cell in exact else loose.get(_heading(cell), "") for cell in cells]

    def understood(delimiter: str) -> int:
        cells = [c.strip('" ') for x in text.splitlines()[:50] for c in x.split(delimiter)]
        return len(_numbers(cells)) + 2 * sum(map(bool, named(cells)))

    rows = _rows(text, delimiter := max("\t;,|", key=understood))
    # The header is the row without numbers that names most features. Titles stand above the table.
    wordy = {n: sum(map(bool, named(c))) for n, c in rows.items() if not _numbers(c)}
    top = max(wordy, key=lambda n: (wordy[n], len(rows[n])), default=0)
    header = rows[top] if wordy.get(top) else []
    top = top if header else min(rows.keys() - wordy, default=len(text) + 1)
    body = {line: cells for line, cells in rows.items() if line >= top and cells != header}
    for line, cells in rows.items():
        like_a_task = len(_numbers(re.split(r"[\t;,|]", ";".join(cells)))) > 1
        if line < top and (like_a_task or (len(cells) > 1 and not header)):
            raise refusal(line, f"no column is named as a feature so far, like {features[0]}")

    columns = named(header)
    missing = [_heading(name) for name in exact - set(columns)]
    for i, heading in enumerate(map(_heading, header)):
        if columns[i] and columns[i] in columns[:i]:
            raise refusal(top, f"two columns hold {columns[i]}. Keep one.")
        is_name = heading in NAME_HEADINGS or not (i or heading)
        if not (columns[i] or is_name) and _may_be_weights(heading, i, body, missing):
            raise refusal(top, f"the column {header[i]!r} could hold weights, but is no feature")
        columns[i] = columns[i] or (NAME if is_name or not i else REMARKS)
    if not header:
        has_names = any(not _numbers(c[:1]) and len(c) > len(features) for c in body.values())
        columns, counting = [*[NAME] * has_names, *features], [*map(str, range(len(features) + 1))]
        if len(body) > 1 and body[top][has_names:] in (counting[:-1], counting[1:]):
            raise refusal(top, "this could be a task or column numbers. Add a header of features.")

    certain = "".join(c for x in body.values() for c in _numbers(x) if not THOUSANDS.fullmatch(c))
    marks = set(certain) & set(".,") or "." * (delimiter == "," or delimiter not in text)
    vectors: dict[str, list[float]] = {}
    for line, cells in body.items():
        if len(cells) > len(columns) or set(columns[len(cells) :]) - {NAME, REMARKS}:
            raise refusal(line, f"expected {len(columns)} cells, and found {len(cells)}")
        values = dict(zip(columns, cells, strict=False))
        name, _ = values.pop(NAME, ""), values.pop(REMARKS, "")
        w = [number(cell, line, feature, marks) for feature, cell in values.items()]
        sums = not name and len(vectors) > 1 and np.allclose(w, np.sum([*vectors.values()], 0))
        if sums or NOT_A_TASK.fullmatch(name) or (not header and _heading(name) in NAME_HEADINGS):
            raise refusal(line, f"{name!r} could be totals, a heading or a comment. Rename it.")
        vectors[name] = w
        yield line, {"name": name, "w": dict(zip(values, w, strict=True))}
    refuse_transposed(top, {} if header else vectors, features)


def _heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold().lstrip("# "))


def _numbers(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if NUMBER.fullmatch(cell)]


def _may_be_weights(heading: str, i: int, body: dict[int, list[str]], missing: list[str]) -> bool:
    """Whether column `i` holds numbers, or could be meant for a feature that is `missing`."""
    values = [cells[i] for cells in body.values() if cells[i:] and cells[i]]
    flags = missing and values and all(map(LIKE_A_WEIGHT.fullmatch, values))
    return bool(_numbers(values) or flags or get_close_matches(heading, missing, cutoff=0.8))


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """By first line, the rows that are no comment, without the empty cells around the table."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, 1
    with suppress(csv.Error):  # a cell that is too long
        for raw in reader:
            inner = [x for cell in raw if "\n" in cell.strip() for x in cell.splitlines()]
            if any(delimiter in x and _numbers(x.split(delimiter)) for x in inner):
                break
            cells = [*dropwhile(lambda cell: not cell, map(str.strip, reversed(raw)))][::-1]
            if cells[1:] or (cells and not cells[0].startswith("#")):
                rows[line] = cells
            line = reader.line_num + 1
    if line <= reader.line_num:
        raise refusal(line, "a quote is not closed, and takes in the rows below. Close it.")
    margin = min((next(i for i, c in enumerate(cells) if c) for cells in rows.values()), default=0)
    return {line: cells[margin:] for line, cells in rows.items()}

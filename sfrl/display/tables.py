"""Tables for the terminal and for spreadsheets. Users' names stay text in both."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

MAX_SHOWN_ROWS = 40
PIPED_WIDTH = 200


def make_console(quiet: bool = False) -> Console:
    """A console that prints text as it is, and does not squeeze tables in a log file."""
    console = Console(markup=False, highlight=False, emoji=False, quiet=quiet)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def show(value: Any) -> str:
    if _is_missing(value):
        return "–"
    if isinstance(value, float):
        return f"{value:.1f}" if abs(value) >= 100 else f"{value:.3f}"
    return str(value)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return "'" + value  # or a spreadsheet would run it as a formula
    return "" if _is_missing(value) else value


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    footer: Sequence[Any] = ()

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(
            title=Text(self.title, "bold"),
            title_justify="left",
            box=rich.box.SIMPLE,
            show_footer=bool(self.footer),
            min_width=len(self.title),
        )
        for i, heading in enumerate(self.headings):
            footer = Text(show(self.footer[i]) if self.footer else "")
            table.add_column(
                Text(heading), footer, justify="right" if i else "left", overflow="fold"
            )
        rows, half = list(self.rows), MAX_SHOWN_ROWS // 2
        if len(rows) > MAX_SHOWN_ROWS + 1:
            rows[half:-half] = [[f"({len(rows) - 2 * half} more)"]]
        for row in rows:
            table.add_row(*(Text(show(value)) for value in row))
        return table

    def as_csv(self) -> bytes:
        text = io.StringIO(newline="")
        csv.writer(text).writerows(map(_csv_cell, row) for row in [self.headings, *self.rows])
        # Spreadsheets need the byte-order mark to read UTF-8.
        return text.getvalue().encode("utf-8-sig", "backslashreplace")

    def write_csv(self, path: Path) -> None:
        path.write_bytes(self.as_csv())

"""Numbers as people type them."""

import re
from collections.abc import Iterator
from typing import Any

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}%?")

Entries = Iterator[tuple[int, Any]]
"""Each task as `parse_task` takes it, after its line's number."""


class LineError(Exception):
    """Arguments: the line's number, and what is wrong with it."""


def tidy(cell: str) -> str:
    return re.sub(r"\s+(?=%)", "", cell.replace("−", "-"))


def number(cell: str, line: int, decimal_marks: str) -> float:
    """`decimal_marks` are those that the file uses beyond doubt."""
    text = tidy(cell)
    if not NUMBER.fullmatch(text):
        raise LineError(
            line,
            f"{cell!r} is not a finite number such as -1200.5" if cell else "a weight is empty",
        )
    mark, other = (",", ".") if "," in text else (".", ",")
    if THOUSANDS.fullmatch(text) and (other in decimal_marks or mark not in decimal_marks + "."):
        raise LineError(
            line, f"{cell!r} could be a decimal or thousands. Write it with no thousands separator."
        )
    return float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)

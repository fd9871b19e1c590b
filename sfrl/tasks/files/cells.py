"""Weights as people type them, in any kind of file."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sfrl.core.errors import SfrlError

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+−]?\d+)?\s*%?")
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*%?")

Entries = Iterator[tuple[int, Any]]  # a line's number, and its task as `parse_task` takes it


def refusal(line: int, reason: str) -> SfrlError:
    return SfrlError(f"line {line}: {reason}")


def number(cell: str, line: int, of: str, marks: Collection[str] = ".") -> float:
    """The weight `of` a feature. `marks` are the decimal marks that the file uses beyond doubt."""
    if not NUMBER.fullmatch(cell):
        raise refusal(line, f"the weight of {of} is {cell!r}, not a finite number such as -1200.5")
    grouped = THOUSANDS.fullmatch(cell) and [mark in cell for mark in marks] != [True]
    if grouped or re.match(r"0\d", cell):  # 1,000 also reaches here cut in two
        raise refusal(line, f"{cell!r} could be decimals or thousands. Write 1000 or 1.0.")
    return float(cell.replace("−", "-").replace(",", ".").rstrip("%")) / (100 if "%" in cell else 1)


def refuse_transposed(line: int, tasks: dict[str, Any], features: Sequence[str]) -> None:
    """Vectors that are all named after features could each be one feature's weights."""
    names, rows = list(tasks), list(tasks.values())
    if names and set(names) <= set(features) and all(isinstance(row, list) for row in rows):
        symmetric = names == list(features) and rows == [*map(list, zip(*rows, strict=False))]
        if not symmetric and rows != [[name == each for each in features] for name in names]:
            raise refusal(line, f"{names[0]!r} could be a task or a feature. Name each weight.")

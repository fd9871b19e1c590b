"""Tables for LaTeX, which need no package."""

import math
import re
import unicodedata
from collections.abc import Sequence

from sfrl.display.statistics import Interval
from sfrl.display.tables import show

SYMBOLS = (
    {char: "\\" + char for char in "#$%&_{}"}
    | {char: char + r"\penalty100{}" for char in "=,"}  # a long name may break here
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"$\backslash$", "^": r"\^{}", "~": r"\~{}", '"': r"\texttt{\char34}"}
    | {"-": "{-}", "−": "$-$", "…": r"\dots{}", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"}
)
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def _symbol(char: str) -> str:
    if char not in GREEK:
        return SYMBOLS.get(char, char)
    name = unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.title() if char.isupper() else name}$"


def _cell(value: Interval | str | None) -> str:
    if value is None:
        return "--"
    if isinstance(value, str):
        # In braces, or the \\ before a row would take its [ or * as an argument.
        return "{" + "".join(map(_symbol, re.sub(r"\s+", " ", value))) + "}"
    mean, low, high = map(float, value)
    if math.isnan(low):
        return f"${show(mean)}$"
    decimals = len(show(mean).partition(".")[2])
    return f"${show(mean)}^{{+{high - mean:.{decimals}f}}}_{{-{mean - low:.{decimals}f}}}$"


def tabular(
    headings: Sequence[Sequence[str]], rows: Sequence[Sequence[Interval | str | None]]
) -> str:
    """Names wrap in the first column. An interval stands above and below its value's end."""

    def lines(part: Sequence[Sequence[Interval | str | None]], end: str) -> list[str]:
        return [r"\raggedright " + " & ".join(map(_cell, row)) + end for row in part]

    return "\n".join(
        [
            r"{\small\setlength{\tabcolsep}{3pt}%",
            r"\begin{tabular}{p{0.3\linewidth}" + "c" * (len(headings[0]) - 1) + "}",
            r"\hline",
            *lines(headings, r" \\"),
            r"\hline\noalign{\smallskip}",
            *lines(rows, r" \\ \noalign{\smallskip}"),
            r"\hline",
            "\\end{tabular}}\n",
        ]
    )

"""sfrl-report."""

import argparse
from pathlib import Path

from sfrl.cli.errors import one_message


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="sfrl-report", description="Compare runs, grouped by what differs in their configs."
    )
    parser.add_argument(
        "dirs", nargs="+", type=Path, metavar="DIR", help="runs, or folders of runs"
    )
    parser.add_argument("--out", type=Path, help="where to write (default: new, under outputs/)")
    parser.add_argument(
        "--normalise",
        nargs="+",
        type=Path,
        default=[],
        metavar="DIR",
        help="single-task DQN runs, to add the paper's normalised return",
    )
    parser.add_argument(
        "--label",
        nargs=2,
        action="append",
        default=[],
        metavar=("GROUP", "NAME"),
        help="your NAME for a GROUP, given by its automatic name or its folder; may be repeated",
    )
    arguments = parser.parse_args()

    from sfrl.display.tables import make_console
    from sfrl.report.comparison import compare

    with one_message():
        compare(
            arguments.dirs,
            arguments.normalise,
            arguments.out,
            make_console(),
            dict(arguments.label),
        )

"""What sfrl-report does: tables and figures that compare runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from sfrl.report.estimates import estimate, headlines
from sfrl.report.figures import draw
from sfrl.report.figures.context import Context
from sfrl.report.groups import read_groups
from sfrl.report.names import chosen_names, name_groups
from sfrl.report.normalisation import Normaliser
from sfrl.report.output import figure_files, write_report
from sfrl.report.tables import printed_tables, table_files
from sfrl.runs.outputs import new_folder


def compare(
    dirs: Sequence[Path],
    single_task: Sequence[Path],
    out: Path | None,
    console: Console,
    labels: Mapping[str, str] | None = None,
) -> Path:
    """`single_task` holds the DQN runs for the paper's normalisation, if that is wanted."""
    notify = partial(console.print, soft_wrap=True)
    groups = read_groups(dirs, notify)
    chosen = chosen_names(groups, labels or {})
    names = name_groups(groups, chosen)
    normaliser = Normaliser(read_groups(single_task, notify), notify) if single_task else None
    estimates = estimate(groups, normaliser)
    figures = draw(Context(names, chosen, headlines(estimates), normaliser, notify))

    out = out or new_folder(Path("outputs/report"))
    write_report(out, table_files(names, estimates) | figure_files(figures))
    for table in printed_tables(names, estimates):
        console.print(table)
    notify(f"The tables and figures are in {out}")
    return out

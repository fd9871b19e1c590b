"""A report's figures. Each is drawn for just the groups that it is true of."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from sfrl.display.curves import Curve, learning_curves
from sfrl.evaluation.figures import curve
from sfrl.evaluation.results import UTILITY
from sfrl.report.estimates import title
from sfrl.report.figures import linear, reacher
from sfrl.report.figures.context import Context
from sfrl.report.figures.sweeps import sweep_figures
from sfrl.report.groups import Group

Drawing = Callable[[Sequence[Group], Context], dict[str, Figure]]

BY_KIND: dict[tuple[str, str], Drawing] = {
    ("env.kind", "reacher"): reacher.in_turn_figures,
    ("agent.kind", "linear"): linear.four_room_figures,
    ("agent.kind", "trace_study"): linear.study_figures,
}
"""The figures that a kind has beyond those of every run."""


def draw(context: Context) -> dict[str, Figure]:
    """By file name."""
    figures = _curves(context) | sweep_figures(context)
    for (key, kind), drawing in BY_KIND.items():
        figures |= drawing([g for g in context.names if g.settings[key] == kind], context)
    return figures


def _curves(context: Context) -> dict[str, Figure]:
    panels: dict[str, dict[str, Curve]] = defaultdict(dict)
    for split, measure in context.shown:
        metric = f"{split}/{measure}" + "_mean" * (split != UTILITY)
        for group, name in context.names.items():
            if found := curve(group.rows, metric):
                panels[title(split, measure)][name] = found
    return {"learning_curves": learning_curves(panels, context.colours)} if panels else {}

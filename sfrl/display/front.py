"""The returns that a policy reaches under drawn weights, beside the best that can be had."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from sfrl.core.state import Array
from sfrl.display import style

MAX_NAMED_FEATURES = 24
FRONT, REACHED = "the environment's front", "reached under drawn weights"


def front_figure(returns: Array, front: Array | None, features: Sequence[str]) -> Figure:
    """Points [point, feature]: a panel for each pair of up to three features, or else as lines."""
    names = [style.literal(name, 30) for name in features]
    gap = 0.0
    if len(names) <= 3:
        pairs = list(combinations(range(len(names)), 2))
        figure, row = style.panels(len(pairs))
        for axes, (x, y) in zip(row, pairs, strict=True):
            if front is not None:
                axes.scatter(front[:, x], front[:, y], 90, "none", edgecolors="grey", label=FRONT)
            axes.scatter(returns[:, x], returns[:, y], 16, label=REACHED)
            axes.set(xlabel=f"discounted {names[x]}", ylabel=f"discounted {names[y]}")
    else:
        figure, row = style.panels(1, (8.0, 4.0))
        for points, colour, label in ((front, "silver", FRONT), (returns, "C0", REACHED)):
            if points is not None:
                lines = row[0].plot(np.unique(points, axis=0).T, color=colour, linewidth=0.8)
                lines[0].set_label(label)
        row[0].set_ylabel("discounted return")
        if len(names) <= MAX_NAMED_FEATURES:
            row[0].set_xticks(range(len(names)), names, rotation=90, fontsize="small")
            gap = style.KEY_LETTER * max(map(len, names))
    style.legend(figure, gap)
    return figure

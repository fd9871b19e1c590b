"""The figure of a trace study."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from sfrl.core.state import Array

LABELS = {"rms_error": "RMS error over training", "return_per_episode": "return per episode"}


def study_figure(
    performance: Array,  # [run, method, λ, step size], NaN where a cell diverged
    methods: Sequence[str],
    lams: Sequence[float],
    step_sizes: Sequence[float],
    measure: str,  # a key of LABELS
) -> Figure:
    """Each method against the step size, then all against λ at their best step sizes.

    A cell that diverged in any run is a gap.
    """
    by_lam, by_step = np.argsort(lams), np.argsort(step_sizes)
    means = performance.mean(axis=0)[:, by_lam][:, :, by_step]
    best_of = np.fmin if measure == "rms_error" else np.fmax
    best = best_of.reduce(means, axis=2)

    columns = min(len(methods) + 1, 4)
    rows = math.ceil((len(methods) + 1) / columns)
    figure = Figure(figsize=(3.3 * columns + 1, 3.1 * rows), layout="constrained")
    colours = colormaps["viridis"](np.linspace(0, 0.92, len(lams)))
    for index, method in enumerate(methods):
        axes = figure.add_subplot(rows, columns, index + 1, xlabel="step size α")
        axes.set_title(method, parse_math=False)
        for curve, colour in zip(means[index], colours, strict=True):
            axes.plot(sorted(step_sizes), curve, color=colour, marker=".")
        if limits := _limits(means, best_of.reduce(best, axis=None)):
            axes.set_ylim(limits)
    labels = [f"λ = {lam:g}" for lam in sorted(lams)]
    figure.legend(figure.axes[0].lines, labels, loc="outside right upper", frameon=False)

    axes = figure.add_subplot(rows, columns, len(methods) + 1, xlabel="λ", title="at the best α")
    axes.plot(sorted(lams), best.T, marker=".")
    for text in axes.legend(axes.lines, methods, fontsize=7, frameon=False).get_texts():
        text.set_parse_math(False)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.supylabel(LABELS[measure])
    return figure


def _limits(means: Array, best: float) -> tuple[float, float] | None:
    """A range around the better cells, since the worst can be off by orders of magnitude."""
    finite = means[np.isfinite(means)]
    if len(finite) == 0 or (spread := np.median(finite) - best) == 0:
        return None
    near, far = best - 0.15 * spread, best + 3 * spread
    return min(near, far), max(near, far)

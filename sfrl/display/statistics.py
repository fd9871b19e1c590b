"""Estimates with 95% intervals.

One agent supplies every task's score, so whole seeds are resampled, never tasks.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array

RESAMPLES = 2000


class Interval(NamedTuple):
    """The bounds are NaN for a single seed."""

    value: Array
    low: Array
    high: Array


def _bootstrap(values: Array, statistic: Callable[[Array], Array]) -> Interval:
    """`statistic` reduces [..., seed, *rest] as it does `values` [seed, *rest]."""
    value, seeds = statistic(values), len(values)
    if seeds == 1:
        return Interval(value, value * np.nan, value * np.nan)
    from scipy import stats

    # A plain percentile interval is too narrow for a few seeds. Hesterberg's expansion widens it
    # by what Student's t would.
    tail = stats.norm.cdf(stats.t.ppf(0.025, seeds - 1) * np.sqrt(seeds / (seeds - 1)))
    with warnings.catch_warnings(action="ignore"):  # about seeds that all agree
        low, high = stats.bootstrap(
            (np.arange(seeds),),
            lambda chosen, axis: np.moveaxis(statistic(values[chosen]), 0, -1),
            n_resamples=RESAMPLES,
            batch=100,
            confidence_level=min(1 - 2 * tail, 1 - 1e-9),
            method="percentile",
            rng=0,
        ).confidence_interval
    return Interval(value, low, high)


def mean_interval(values: Array) -> Interval:
    """The mean over seeds of `values` [seed, ...]."""
    return _bootstrap(values, lambda chosen: chosen.mean(-values.ndim))


def iqm_interval(values: Array) -> Interval:
    """The mean of the middle half of all `values` [seed, task]."""
    from scipy.stats import trim_mean

    return _bootstrap(values, lambda x: trim_mean(x.reshape(*x.shape[:-2], -1), 0.25, axis=-1))

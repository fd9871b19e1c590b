"""Each group's results, as means over seeds with their intervals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array
from sfrl.display.statistics import Interval, iqm_interval, mean_interval
from sfrl.evaluation.results import TITLES, UTILITY, shown_splits
from sfrl.report.groups import Group
from sfrl.report.normalisation import Normaliser

MEASURES = ("score", "return", "error", "normalised")


class Estimate(NamedTuple):
    values: Array  # [seed, task]
    seeds: int  # those that have a value
    mean: Interval
    iqm: Interval


Estimates = dict[tuple[str, str], dict[Group, Estimate]]
"""By split and measure, for the groups that have it."""


def title(split: str, measure: str) -> str:
    if split == UTILITY:
        return "expected utility over drawn weights"
    what = "normalised return" if measure == "normalised" else measure
    return f"{what} on {TITLES[split]}"


def estimate(groups: Sequence[Group], normaliser: Normaliser | None) -> Estimates:
    """A split that is worth showing for one group is shown for all."""
    splits = {split for group in groups for split in shown_splits(group.tasks)}
    keys = [(split, measure) for split in TITLES if split in splits for measure in MEASURES]
    found: Estimates = {key: {} for key in (*keys, (UTILITY, "expected"))}
    for (split, measure), own in found.items():
        for group, values in _values(groups, split, measure, normaliser):
            known = values[np.isfinite(values).any(1)]
            known = known[:, np.isfinite(known).all(0)]
            if known.size:
                intervals = mean_interval(known.mean(1)), iqm_interval(known)
                own[group] = Estimate(values, len(known), *intervals)
    return {key: own for key, own in found.items() if own}


def headlines(estimates: Estimates) -> Estimates:
    """A return says little beside a score, so it is left out where every group has both."""
    return {
        (split, measure): own
        for (split, measure), own in estimates.items()
        if measure != "return" or own.keys() - estimates.get((split, "score"), {}).keys()
    }


def _values(
    groups: Sequence[Group], split: str, measure: str, normaliser: Normaliser | None
) -> Iterator[tuple[Group, Array]]:
    for group in groups:
        if measure != "normalised":
            yield group, group.values(split, measure)
        elif normaliser and group.tasks.get(split):
            yield group, normaliser(group, split, group.values(split, "return"))

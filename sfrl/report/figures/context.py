"""What every figure of a report is drawn from."""

from dataclasses import dataclass
from functools import cached_property

from sfrl.display import style
from sfrl.report.estimates import Estimates
from sfrl.report.finding import Notify
from sfrl.report.names import Names
from sfrl.report.normalisation import Normaliser


@dataclass(frozen=True)
class Context:
    names: Names
    chosen: Names
    """The user's labels, for the groups that have one."""
    shown: Estimates
    """The splits and measures that get a panel."""
    normaliser: Normaliser | None
    notify: Notify

    @cached_property
    def colours(self) -> style.Colours:
        return style.colours(self.names.values())

"""Settings of the deep agents: a file for each, and one for what they share."""

from sfrl.deep.settings.common import (
    DEFAULT_GAMMA,
    DEFAULT_RETURNS,
    Activation,
    DeepSettings,
    Execution,
    Widths,
)
from sfrl.deep.settings.dqn import DqnSettings
from sfrl.deep.settings.sfdqn import SfdqnSettings
from sfrl.deep.settings.sfols import SfolsSettings
from sfrl.deep.settings.usfa import UsfaSettings

__all__ = [
    "DEFAULT_GAMMA",
    "DEFAULT_RETURNS",
    "Activation",
    "DeepSettings",
    "DqnSettings",
    "Execution",
    "SfdqnSettings",
    "SfolsSettings",
    "UsfaSettings",
    "Widths",
]

"""Settings of USFA."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.settings import Fraction, Positive
from sfrl.deep.settings.common import DeepSettings
from sfrl.tasks.draws import OVER_ALL_FEATURES, Distribution

DRAWN_TASKS = 4096


class UsfaSettings(DeepSettings):
    kind: Literal["usfa"] = "usfa"
    draw: Distribution = "around"
    """Where its training tasks come from, besides the listed ones."""
    spread: Positive = 0.5
    """A draw's distance from its listed task or its goal, as a share of that one's length."""
    on_policy: Fraction = 0.5
    """The share of each batch that learns the task that was being played."""
    gpi: bool = False
    """Act by GPI over the listed tasks too, and not by w's own policy alone."""

    implementation: ClassVar = "sfrl.deep.agents.usfa:Usfa"
    default_hidden_after_torso: ClassVar = (128, 128)

    @property
    def uses(self) -> frozenset[str]:
        idle = set() if self.draw == "listed" else {"tasks.sampling"}
        return (super().uses | {"eval.candidates"}) - idle

    def check(self, played: int, from_rewards: bool) -> None:
        if from_rewards and self.draw in OVER_ALL_FEATURES:
            raise SfrlError(
                f"agent.draw={self.draw} needs given φ and w. Use agent.draw=around or goals."
            )

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if not self.hidden:
            raise ValueError("hidden needs a layer, in which the task meets the observation")
        if self.draw not in ("around", "goals"):
            self.refuse_changes(["spread"], "without draw=around or goals")
        if self.draw != "listed":
            self.refuse_changes(["order"], "on drawn tasks")
        return self

    def pool_size(self, listed: int) -> int:
        return listed if self.draw == "listed" else listed + DRAWN_TASKS

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        return 1, features

"""Settings of SFOLS."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.settings import Fraction
from sfrl.deep.settings.sfdqn import SfdqnSettings

MAX_MIXED_TASKS = 8  # corners multiply with them


class SfolsSettings(SfdqnSettings):
    kind: Literal["sfols"] = "sfols"  # type: ignore[assignment]
    max_heads: int = Field(default=16, ge=3, le=256)
    rounds: int = Field(default=8, ge=2, le=256)
    """How often the library is reviewed. The last time, at the end, only drops heads."""
    tolerance: Fraction = 0.002
    """The least gain that earns a head, as a share of how far the heads' values lie apart."""

    implementation: ClassVar = "sfrl.deep.agents.sfols:Sfols"
    seeds_share_heads: ClassVar = False

    @property
    def uses(self) -> frozenset[str]:
        return super().uses - {"library", "dataset", "tasks.sampling"}

    def known_tasks(self, played: int) -> int:
        return self.max_heads

    def pool_size(self, listed: int) -> int:
        return self.max_heads

    def review_steps(self, warmup: int, schedule: int) -> list[int]:
        """The listed tasks get the first quarter, and the last heads the last."""
        shares = [*np.linspace(0.25, 0.75, self.rounds - 1), 1]
        steps = (int(warmup + share * (schedule - warmup)) for share in shares)
        return [step - step % self.envs for step in steps]

    def check(self, played: int, from_rewards: bool) -> None:
        if from_rewards:
            raise SfrlError("agent=sfols plays tasks of its own, so it needs given φ and w")
        if not 2 <= played <= min(MAX_MIXED_TASKS, self.max_heads - 1):
            raise SfrlError(
                f"agent=sfols mixes 2 to {MAX_MIXED_TASKS} training tasks, fewer than "
                f"agent.max_heads, and there are {played}. For more, use agent=usfa."
            )

    @model_validator(mode="after")
    def _refuse_another_layout(self) -> Self:
        self.refuse_changes(["shared", "blends", "order"], "with agent=sfols")
        return self

"""Settings of SFDQN."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_TASKS, Positive
from sfrl.core.spec import Spec
from sfrl.deep.settings.common import DeepSettings


class SfdqnSettings(DeepSettings):
    kind: Literal["sfdqn"] = "sfdqn"
    shared: bool = True
    """One trunk for all heads, or a network for each."""
    gpi: bool = True
    """Act by GPI, or by the head of the task being played."""
    target_gpi: bool = True
    """Choose a target's next action by GPI, or by the head being trained."""
    gpi_on_own_tasks: bool = True
    """If false, the trained policy plays a head's own task by that head alone."""
    blends: bool = False
    """Add heads for blends of the training tasks."""
    blend_neighbours: int = Field(default=1, ge=0)
    blend_repulsion: Positive = 1.3

    implementation: ClassVar = "sfrl.deep.agents.sfdqn:Sfdqn"
    inherited: ClassVar = (
        *("envs", "subclass", "subclass_kwargs", "torso", "torso_kwargs", "convolutions", "bins"),
        *("hidden", "activation", "layer_norm", "one_hot", "dueling", "normalise", "shared"),
    )
    heads_are_tasks: ClassVar = True

    @property
    def uses(self) -> frozenset[str]:
        return super().uses | {"library", "eval.gpi"}

    @property
    def trusts_own_heads(self) -> bool:
        return not self.gpi_on_own_tasks

    @property
    def needs_warmup(self) -> bool:
        return self.normalise or self.blends

    def known_tasks(self, played: int) -> int:
        return played * (2 + min(self.blend_neighbours, played - 1)) if self.blends else played

    def networks(self, played: int) -> int:
        return 1 if self.shared else self.known_tasks(played)

    def update_size(self, played: int, spec: Spec) -> int:
        """Under each head's w, every head values every action, and every head's proposal."""
        heads = self.known_tasks(played)
        return heads**2 * (spec.actions + heads * len(spec.joints)) if self.target_gpi else 0

    def check(self, played: int, from_rewards: bool) -> None:
        if self.blends and played < 2:
            raise SfrlError("agent.blends needs at least two training tasks")
        if (heads := self.known_tasks(played)) > MAX_TASKS:
            raise SfrlError(f"{heads:,} heads are over the limit of {MAX_TASKS:,}")

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if not self.blends:
            self.refuse_changes(["blend_neighbours", "blend_repulsion"], "without blends=true")
        return self

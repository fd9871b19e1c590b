"""Settings of the deep agents. The defaults are those of the main reacher experiment."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sfrl.core.estimators import ReturnSettings
from sfrl.core.settings import (
    MAX_FEATURES,
    MAX_REPLAY,
    AgentSettings,
    Count,
    Fraction,
    Positive,
    Settings,
)

DEFAULT_GAMMA = 0.65
DEFAULT_RETURNS = ReturnSettings(name="lambda", n=2, lam=0.5)

Activation = Literal["relu", "tanh"]
Execution = Literal["eager", "compile", "cuda_graph"]
Widths = Annotated[tuple[Count, ...], Field(max_length=64)]


class DeepSettings(AgentSettings):
    """What SFDQN and DQN share."""

    envs: Count = 40
    """Copies of the environment per run."""
    order: Literal["together", "in_turn"] = "together"
    """Whether the copies share the tasks out, or all play one task after another."""
    epsilon: Fraction = 0.5
    epsilon_final: Fraction = 1.0
    """The share of `epsilon` that is left at the end of its linear schedule."""
    warmup: int | None = Field(default=None, ge=0)
    """Transitions of random play before learning. By default 1,000, or what learning φ needs."""
    capacity: int | None = Field(default=None, ge=1, le=MAX_REPLAY)
    """Transitions that replay holds. By default it never evicts."""

    hidden: Widths = (128, 128)
    activation: Activation = "relu"
    normalise: bool = True
    """Scale the network's inputs and outputs by the warm-up's statistics."""

    batch: Count = 128
    updates: Count = 1
    """Updates per step of the copies."""
    lr: Positive = 5e-3
    lr_final: Fraction = 0.01
    """The share of `lr` that is left at the end of its linear schedule."""
    tau: float = Field(default=0.05, gt=0, le=1)
    """How far the target network moves to the online one, every `target_every` updates."""
    target_every: Count = 1
    target_epsilon: Fraction = 0.0
    """Exploration in the policy that is evaluated; 0 is greedy."""
    double: bool = False

    @property
    def uses(self) -> frozenset[str]:
        return frozenset({"returns", "features", "tasks.sampling", "execution", "device"})


class SfdqnSettings(DeepSettings):
    kind: Literal["sfdqn"] = "sfdqn"
    shared: bool = True
    """One trunk for all heads, or a network for each."""
    bins: int | None = Field(default=None, ge=2, le=1024)
    """Spread each observed value over this many inputs, between its bounds. Suits grid worlds."""
    gpi: bool = True
    """Act by GPI, or by the head of the task being played."""
    target_gpi: bool = True
    """Choose a target's next action by GPI, or by the head being trained."""
    blends: bool = False
    """Add heads for blends of the training tasks."""
    blend_neighbours: int = Field(default=1, ge=0)
    blend_repulsion: Positive = 1.3

    inherited: ClassVar = ("envs", "hidden", "activation", "normalise", "shared", "bins")
    heads_are_tasks: ClassVar = True

    @property
    def uses(self) -> frozenset[str]:
        return super().uses | {"library", "eval.gpi"}

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if not self.blends:
            self.refuse_changes(["blend_neighbours", "blend_repulsion"], "without blends=true")
        return self


class DqnSettings(DeepSettings):
    kind: Literal["dqn"] = "dqn"
    relabel: bool = True
    """Learn every training task from every transition, not just the task that was played."""


class GivenFeatures(Settings):
    """φ comes from the environment."""

    kind: Literal["given"] = "given"
    learn_w: bool = False
    """Fit each task's w to its rewards, so that the agent is never told it."""

    @property
    def from_rewards(self) -> bool:
        """Whether the agent knows its tasks only by their scalar rewards."""
        return self.learn_w


class LearnedFeatures(Settings):
    """φ̃ is learned from the training tasks' scalar rewards early in training, then frozen."""

    kind: Literal["learned"] = "learned"
    width: int = Field(default=24, ge=2, le=MAX_FEATURES)
    hidden: Widths = (64, 64)
    sparsity: float = Field(default=0.3, ge=0)
    """How hard the network is pushed to drop the inputs that rewards do not depend on."""
    rounds: Count = 3
    """Fits: one after the warm-up, and one more each time that the experience has doubled."""
    smoothing: Positive = 0.1
    """How far the tip of each radial feature is rounded, in standard deviations of reward."""
    updates: Count = 6000
    batch: Count = 256
    lr: Positive = 1e-2
    ridge: float = Field(default=1e-5, ge=0)
    """The penalty on ‖w‖² when a task is fitted."""

    @property
    def from_rewards(self) -> bool:
        return True

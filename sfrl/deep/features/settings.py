"""Settings of the `features` config group."""

from typing import ClassVar, Literal

from pydantic import Field

from sfrl.core.settings import MAX_FEATURES, Count, Positive, Settings
from sfrl.deep.settings import Widths


class FeatureSettings(Settings):
    """The `features` config group."""

    implementation: ClassVar[str] = "sfrl.deep.features.given:Features"
    warmup: ClassVar[int] = 1000
    """The default for `agent.warmup`."""

    @property
    def from_rewards(self) -> bool:
        """Whether the agent knows its tasks only by their scalar rewards."""
        return True

    def length(self, given: int) -> int:
        """The length of the φ that the agent sees."""
        return given

    def fit_steps(self, warmup: int, schedule: int) -> list[int]:
        """When replay is read whole: after the warm-up and, to fit again, as it doubles."""
        return [warmup << k for k in range(40 if self.from_rewards else 1)]

    def fit_size(self, tasks: int) -> int:
        """How many values a fit holds for each transition, besides a copy of it."""
        return 0


class GivenFeatures(FeatureSettings):
    """φ comes from the environment."""

    kind: Literal["given"] = "given"
    learn_w: bool = False
    """Fit each task's w to its rewards, so that the agent is never told it."""

    @property
    def from_rewards(self) -> bool:
        return self.learn_w


class LearnedFeatures(FeatureSettings):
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

    implementation: ClassVar = "sfrl.deep.features.learned:FeatureLearner"
    warmup: ClassVar = 20_000

    def length(self, given: int) -> int:
        return self.width

    def fit_steps(self, warmup: int, schedule: int) -> list[int]:
        """ψ needs the second half of training to settle on the last φ̃."""
        first, *later = super().fit_steps(warmup, schedule)
        return [first, *(step for step in later if step <= schedule // 2)][: self.rounds]

    def fit_size(self, tasks: int) -> int:
        return 256 + 2 * self.width * tasks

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
    width: int = Field(default=32, ge=2, le=MAX_FEATURES)
    centres: int | None = Field(default=256, ge=1, le=MAX_FEATURES)
    """φ̃ mixes the distances to this many places. None is as many as `width` has room for."""
    view: int = Field(default=16, ge=0, le=MAX_FEATURES)
    """How many of the observation's directions may tell places apart where rewards do not."""
    hidden: Widths = (64, 64)
    sparsity: float = Field(default=0.3, ge=0)
    """How hard the network is pushed to drop the inputs that rewards do not depend on."""
    rounds: Count = 3
    """Fits: one after the warm-up, and one more each time that the experience has doubled."""
    smoothing: Positive = 0.1
    """How far the tip of each radial feature is rounded, as a share of how far places lie apart."""
    updates: Count = 2000
    batch: Count = 256
    lr: Positive = 1e-2
    ridge: float = Field(default=3e-6, ge=0)
    """The least penalty on w when a task is fitted."""
    slope: float = Field(default=0.0, ge=0)
    """A sparse task gets a slope toward its peak, of this many times the peak's height."""
    learned_from: Count | None = None
    """Found when a library grows: how many tasks its source learned φ̃ from."""

    implementation: ClassVar = "sfrl.deep.features.learned:FeatureLearner"
    warmup: ClassVar = 20_000
    unrecorded: ClassVar = {"centres": None, "view": 0}

    def length(self, given: int) -> int:
        return self.width

    def fit_steps(self, warmup: int, schedule: int) -> list[int]:
        """ψ needs the second half of training to settle on the last φ̃."""
        first, *later = super().fit_steps(warmup, schedule)
        return [first, *(step for step in later if step <= schedule // 2)][: self.rounds]

    def fit_size(self, tasks: int) -> int:
        return 16 + 4 * self.width

    def sample_size(self, obs_size: int) -> int:
        """How many transitions the basis is found from, and φ̃ is computed for at once."""
        return min(max(2**22 // obs_size, 256), 4096)

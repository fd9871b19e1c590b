"""Settings of the deep agents. The defaults are those of the main reacher experiment."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.settings import (
    MAX_FEATURES,
    MAX_REPLAY,
    MAX_TASKS,
    READING_SAVED,
    AgentSettings,
    Count,
    Fraction,
    Positive,
    Settings,
)

DEFAULT_GAMMA = 0.65
DEFAULT_RETURNS = ReturnSettings(name="lambda", n=2, lam=0.5)


def _name_of_class(value: Any) -> Any:
    if not isinstance(value, type):
        return value
    if "<locals>" in value.__qualname__:
        raise ValueError("define the class at the top of a file, so that a saved run can find it")
    return f"{value.__module__}:{value.__qualname__}"


ClassName = Annotated[str | None, BeforeValidator(_name_of_class)]
"""`module:Class`, or from Python the class itself."""
Activation = Literal["relu", "tanh", "elu", "gelu", "silu", "mish", "leaky_relu"]
Execution = Literal["auto", "eager", "compile", "cpu_graph", "cuda_graph"]
Widths = Annotated[tuple[Count, ...], Field(max_length=64)]


class DeepSettings(AgentSettings):
    """What every deep agent has."""

    implementation: ClassVar[str]
    """The agent's class, by name so that reading settings does not load torch."""
    default_hidden: ClassVar[tuple[int, ...]] = (128, 128)
    default_hidden_after_torso: ClassVar[tuple[int, ...]] = ()
    unrecorded: ClassVar[dict[str, Any]] = {}
    """What runs did before they recorded a setting, where that is not its default."""

    subclass: ClassName = None
    """A subclass of the agent, built as `Class(blueprint, **subclass_kwargs)`."""
    subclass_kwargs: dict[str, Any] = Field(default_factory=dict)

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

    torso: ClassName = None
    """An `nn.Module`, built as `Class(observation_space, **torso_kwargs)`."""
    torso_kwargs: dict[str, Any] = Field(default_factory=dict)
    bins: int | None = Field(default=None, ge=2, le=1024)
    """Spread each observed value over this many inputs, between its bounds. Suits grid worlds."""
    hidden: Widths | None = None
    """The layers before the heads. The default depends on whether there is a torso."""
    activation: Activation = "relu"
    layer_norm: bool = False
    normalise: bool = True
    """Let the scales of the network's inputs and outputs follow the data."""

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
        return frozenset(
            {"returns", "features", "tasks.sampling", "dataset", "execution", "device"}
        )

    @property
    def widths(self) -> tuple[int, ...]:
        return self.hidden or ()

    @property
    def needs_warmup(self) -> bool:
        return self.normalise

    def known_tasks(self, played: int) -> int:
        """How many tasks the agent learns, when it plays this many."""
        return played

    def networks(self, played: int) -> int:
        return 1

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        """The network's heads, and the values that each gives for an action."""
        return self.known_tasks(played), features

    def update_size(self, played: int, actions: int) -> int:
        """How many values an update holds for each sample, besides the network's layers."""
        return 0

    def check(self, played: int, from_rewards: bool) -> None:
        """Refuse tasks that the agent cannot learn."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = (cls.unrecorded if READING_SAVED.get() else {}) | values
        default = cls.default_hidden_after_torso if values.get("torso") else cls.default_hidden
        return values | {"hidden": default} if values.get("hidden") is None else values

    @model_validator(mode="after")
    def _refuse_idle_network_settings(self) -> Self:
        if self.torso and self.bins:
            raise ValueError("bins has no effect with a torso, which gets plain observations")
        for key in ("torso", "subclass"):
            if getattr(self, f"{key}_kwargs") and not getattr(self, key):
                raise ValueError(f"{key}_kwargs has no effect until {key} names a class")
        return self


class SfdqnSettings(DeepSettings):
    kind: Literal["sfdqn"] = "sfdqn"
    shared: bool = True
    """One trunk for all heads, or a network for each."""
    gpi: bool = True
    """Act by GPI, or by the head of the task being played."""
    target_gpi: bool = True
    """Choose a target's next action by GPI, or by the head being trained."""
    blends: bool = False
    """Add heads for blends of the training tasks."""
    blend_neighbours: int = Field(default=1, ge=0)
    blend_repulsion: Positive = 1.3

    implementation: ClassVar = "sfrl.deep.agents.sfdqn:Sfdqn"
    inherited: ClassVar = (
        *("envs", "subclass", "subclass_kwargs", "torso", "torso_kwargs", "bins"),
        *("hidden", "activation", "layer_norm", "normalise", "shared"),
    )
    heads_are_tasks: ClassVar = True

    @property
    def uses(self) -> frozenset[str]:
        return super().uses | {"library", "eval.gpi"}

    @property
    def needs_warmup(self) -> bool:
        return self.normalise or self.blends

    def known_tasks(self, played: int) -> int:
        return played * (2 + min(self.blend_neighbours, played - 1)) if self.blends else played

    def networks(self, played: int) -> int:
        return 1 if self.shared else self.known_tasks(played)

    def update_size(self, played: int, actions: int) -> int:
        return self.known_tasks(played) ** 2 * actions if self.target_gpi else 0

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


class DqnSettings(DeepSettings):
    kind: Literal["dqn"] = "dqn"
    relabel: bool = True
    """Learn every training task from every transition, not just the task that was played."""
    goal: Literal["peak", "mean"] = "peak"
    """What it is told: the environment's goal for w, or w's sum of the features' own goals."""

    implementation: ClassVar = "sfrl.deep.agents.dqn:Dqn"
    default_hidden_after_torso: ClassVar = (128,)  # where the goal meets the observation
    unrecorded: ClassVar = {"goal": "mean"}

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        return 1, 1

    def check(self, played: int, from_rewards: bool) -> None:
        if from_rewards:
            raise SfrlError("DQN is told its goal, so it takes only features=given")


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

"""Settings that all deep agents share. The defaults are those of the main reacher experiment."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.images import Layout
from sfrl.core.settings import MAX_REPLAY, AgentSettings, Count, Fraction, Positive
from sfrl.core.spec import Spec

DEFAULT_CONVOLUTIONS = (16, 32)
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
    unrecorded: ClassVar[dict[str, Any]] = {"convolutions": ()}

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
    nearby: bool = False
    """A Box's joints explore by normal noise about their greedy values, which ε scales."""
    hold: Count = 1
    """The most steps for which a random action is held. n steps have a chance of about 1/n²."""
    scouts: Fraction = 0.0
    """The share of the copies that plays long random holds at first. None does by halfway."""
    horizons: Positive | None = None
    """Cut training episodes after this many times 1/(1 − γ) steps, but never before 200."""
    warmup: int | None = Field(default=None, ge=0)
    """Transitions of random play before learning. By default 1,000, or what learning φ needs."""
    capacity: int | None = Field(default=None, ge=1, le=MAX_REPLAY)
    """Transitions that replay holds. By default it never evicts."""

    torso: ClassName = None
    """An `nn.Module`, built as `Class(observation_space, **torso_kwargs)`."""
    torso_kwargs: dict[str, Any] = Field(default_factory=dict)
    convolutions: Widths | None = None
    """The channels of each layer that images go through. With [], an image is one more vector."""
    bins: int | None = Field(default=None, ge=2, le=1024)
    """Spread each observed value over this many inputs, between its bounds. Suits grid worlds."""
    hidden: Widths | None = None
    """The layers before the heads. The default depends on whether there is a torso."""
    activation: Activation = "relu"
    layer_norm: bool = False
    one_hot: bool = False
    """Also give the network an input for each value of a small whole number in the observation."""
    dueling: bool = False
    """Add a part to ψ that all actions share."""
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
    value_loss: float = Field(default=0.0, ge=0)
    """The weight of the error of ψ·w, beside that of ψ."""
    priority: float = Field(default=0.0, ge=0, le=2)
    """Replay is drawn in proportion to this power of the TD error; 0 is uniform."""
    recency: float = Field(default=0.0, ge=0, le=4)
    """How much newer transitions are favoured. At 1, the newest quarter gives half of a batch."""

    @property
    def uses(self) -> frozenset[str]:
        return frozenset(
            {"returns", "features", "tasks.sampling", "dataset", "execution", "device"}
        )

    @property
    def widths(self) -> tuple[int, ...]:
        return self.hidden or ()

    @property
    def trusts_own_heads(self) -> bool:
        return False

    @property
    def uses_one_hot(self) -> bool:
        return self.one_hot and not (self.torso or self.bins)

    @property
    def needs_warmup(self) -> bool:
        return self.normalise

    def layout(self, spec: Spec) -> Layout:
        """With those parts of an observation that the agent takes as images."""
        return Layout(spec.obs_size) if self.convolutions == () else spec.layout

    def vector_spec(self, spec: Spec) -> Spec:
        """With the other parts alone."""
        return spec.without_images() if self.layout(spec).images else spec

    def channels(self, spec: Spec) -> tuple[int, ...]:
        """Those of the convolutions, if there are any."""
        if self.torso or not self.layout(spec).images:
            return ()
        return self.convolutions or DEFAULT_CONVOLUTIONS

    def for_environment(self, spec: Spec) -> Self:
        if self.convolutions and not self.channels(spec):
            raise SfrlError(
                "agent.convolutions has no effect with an agent.torso, or where the observation "
                f"holds no image. This one is {spec.observation_space}."
            )
        if self.torso and self.layout(spec).images:
            return self
        return self.model_copy(update={"convolutions": self.channels(spec)})

    def pool_size(self, listed: int) -> int:
        """How many tasks it may play, when this many are listed."""
        return listed

    def known_tasks(self, played: int) -> int:
        """How many tasks the agent learns, when it plays this many."""
        return played

    def review_steps(self, warmup: int, schedule: int) -> list[int]:
        """When the agent's `review` is called."""
        return []

    def networks(self, played: int) -> int:
        return 1

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        """The network's heads, and the values that each gives for an action."""
        return self.known_tasks(played), features

    def update_size(self, played: int, spec: Spec) -> int:
        """How many values an update holds for each sample, besides the network's layers."""
        return 0

    def check(self, played: int, from_rewards: bool) -> None:
        """Refuse tasks that the agent cannot learn."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        default = cls.default_hidden_after_torso if values.get("torso") else cls.default_hidden
        return values | {"hidden": default} if values.get("hidden") is None else values

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        if self.scouts and self.hold == 1:
            raise ValueError("scouts hold their actions, so they need a hold above 1")
        if self.nearby and self.hold > 1:
            raise ValueError("nearby noise is drawn anew on every step, so it needs a hold of 1")
        if self.recency and self.priority:
            raise ValueError("recency has no effect with a priority")
        if self.torso and self.bins:
            raise ValueError("bins has no effect with a torso, which gets plain observations")
        for key in ("torso", "subclass"):
            if getattr(self, f"{key}_kwargs") and not getattr(self, key):
                raise ValueError(f"{key}_kwargs has no effect until {key} names a class")
        return self

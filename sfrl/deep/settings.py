"""Settings of the deep agents. The defaults are those of the main reacher experiment."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from sfrl.core.errors import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.core.images import Layout
from sfrl.core.settings import (
    MAX_REPLAY,
    MAX_TASKS,
    AgentSettings,
    Count,
    Fraction,
    Positive,
)
from sfrl.core.spec import Spec
from sfrl.tasks.draws import OVER_ALL_FEATURES, Distribution

DRAWN_TASKS = 4096
MAX_MIXED_TASKS = 8  # corners multiply with them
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
        default = cls.default_hidden_after_torso if values.get("torso") else cls.default_hidden
        return values | {"hidden": default} if values.get("hidden") is None else values

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        if self.scouts and self.hold == 1:
            raise ValueError("scouts hold their actions, so they need a hold above 1")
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


class DqnSettings(DeepSettings):
    kind: Literal["dqn"] = "dqn"
    relabel: bool = True
    """Learn every training task from every transition, not just the task that was played."""
    goal: Literal["peak", "mean"] = "peak"
    """What it is told: the environment's goal for w, or w's sum of the features' own goals."""

    implementation: ClassVar = "sfrl.deep.agents.dqn:Dqn"
    default_hidden_after_torso: ClassVar = (128,)  # where the goal meets the observation
    unrecorded: ClassVar = DeepSettings.unrecorded | {"goal": "mean"}

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        return 1, 1

    def check(self, played: int, from_rewards: bool) -> None:
        if from_rewards:
            raise SfrlError("DQN is told its goal, so it takes only features=given")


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

"""The linear agents' settings. A setting that the others would make idle is refused."""

from collections.abc import Collection, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sfrl.core.settings import MAX_TASKS, AgentSettings, Count, Fraction, Positive, Settings
from sfrl.linear.methods import BACKWARD_VIEWS, CONTROL, FORWARD_VIEWS, REPLACING

STEPS_PER_TASK = 20_000

NonNegative = Annotated[float, Field(ge=0)]


class BasisSettings(Settings):
    """How an observation becomes the vector x that values are linear in."""

    kind: Literal["tabular", "radial", "tile"] = "radial"

    size: Annotated[int, Field(ge=1, le=4096)] | None = None
    """Cells, centres or tiles along each coordinate; by default 10.

    A tabular basis without a size takes one-hot observations as they are.
    """

    width: Annotated[float, Field(ge=1e-3)] = 0.08
    """Radial: the σ of exp(-d²/2σ²), where each coordinate spans 1."""

    tilings: Count = 8
    """Tile: the number of offset grids."""

    @property
    def is_identity(self) -> bool:
        return self.kind == "tabular" and self.size is None

    @property
    def grids(self) -> int:
        return self.tilings if self.kind == "tile" else 1

    @property
    def spread(self) -> float:
        """The σ of each feature, or 0 where features are 0 or 1."""
        return self.width if self.kind == "radial" else 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind != "radial":
            self.refuse_changes(["width"], f"on a {self.kind} basis")
        if self.kind != "tile":
            self.refuse_changes(["tilings"], f"on a {self.kind} basis")
        return self


class LinearSettings(AgentSettings):
    """What every linear agent has."""

    basis: BasisSettings

    target_epsilon: Fraction = 0.0
    """Makes the target policy of peng, tree_backup and retrace ε-greedy."""

    def _check_methods(self, names: Sequence[str], known: Collection[str]) -> None:
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{unknown[0]!r} is no method here. Choose from {', '.join(known)}.")
        methods = [BACKWARD_VIEWS[name] for name in names if name in BACKWARD_VIEWS]
        if self.basis.spread and any(method.trace == REPLACING for method in methods):
            raise ValueError(
                "A replacing trace resets an active feature's trace to 1, which needs features "
                "that are 0 or 1, and radial ones are not. Use a tabular or tile basis, or a "
                "dutch trace."
            )
        if not any(method.allows_soft_target for method in methods):
            self.refuse_changes(["target_epsilon"], "except on peng, tree_backup and retrace")


class LearnedFeatureSettings(Settings):
    """SFQL-h: φ is fitted to the rewards that QL meets on the first tasks."""

    size: Annotated[int, Field(ge=1, le=64)] | None = None
    """h, the most features that φ̃ may have. If null, SFQL is given the true φ."""

    tasks: Count = 20

    epsilon: Fraction = 0.5
    """QL's ε on those tasks. The fit needs to see each source of reward on many of them."""

    zero_reward_share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The share of the steps without reward that are kept as samples."""

    updates: Count = 1_000_000
    step_size: Annotated[float, Field(gt=0, le=1)] = 0.3

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size is None:
            self.refuse_changes(list(type(self).model_fields), "until size is set")
        return self


class TransferSettings(LinearSettings):
    """An agent that meets the four-room tasks one after another."""

    kind: Literal["linear"] = "linear"
    algorithm: Literal["ql", "prql", "sfql"] = "sfql"
    basis: BasisSettings = BasisSettings()

    local_inventory: bool = False
    """Add a copy of the grid that is active only where the nearest object has been picked up."""

    method: str = "watkins"
    """The control method that learns Q or ψ. At λ = 0, watkins is Q-learning."""

    lam: Fraction = 0.0
    step_size: Positive = 0.05
    epsilon: Fraction = 0.15

    initial_q_weight: float = 0.0
    """QL and PRQL: the mean of a fresh Q's weights. Above 0 it is optimistic."""

    reuse_probability: Fraction = 0.3
    """PRQL's η: how often it follows the old policy that it drew for the episode."""

    reuse_sharpness: NonNegative = 10.0
    """PRQL's τ: how strongly that draw favours policies that have done well."""

    gpi: bool = True
    w_step_size: Positive = 0.05

    initial_w: float = 0.5
    """What SFQL expects of each object and of the goal at the start of a task."""

    w_refresh: Count = 50
    """SFQL learns w on every step, and acts on a copy that is renewed this often."""

    library_size: Annotated[int, Field(ge=1, le=MAX_TASKS)] | None = None
    """The most finished tasks whose ψ is kept. If null, there is no limit."""

    library_distance: NonNegative = 0.0
    """A finished task's ψ is dropped if its w is within this distance of one that is kept."""

    learned_features: LearnedFeatureSettings = LearnedFeatureSettings()

    only_env: ClassVar = "four_room"  # the two are compiled together
    seeds_share_heads: ClassVar = False

    @property
    def uses(self) -> frozenset[str]:
        return frozenset({"tasks.count", *["eval.gpi"] * (self.algorithm == "sfql")})

    def default_steps(self, tasks: int) -> int:
        return tasks * STEPS_PER_TASK

    def standard_splits(self, train: list[str], held_out: list[str]) -> dict[str, list[str]]:
        """It draws its own training tasks, unless they are listed."""
        return super().standard_splits(train, held_out) | {"train": []}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_methods([self.method], CONTROL)
        if self.algorithm != "prql":
            self.refuse_changes(["reuse_probability", "reuse_sharpness"], f"on {self.algorithm}")
        if self.algorithm != "sfql":
            library = ["gpi", "library_size", "library_distance"]
            reward_model = ["initial_w", "w_step_size", "w_refresh", "learned_features"]
            self.refuse_changes(library + reward_model, f"on {self.algorithm}")
        elif self.learned_features.size is None:
            self.refuse_changes(["initial_q_weight"], "on sfql with given features")
        return self


class StudySettings(LinearSettings):
    """Learns one task with every combination of method, λ and step size."""

    kind: Literal["trace_study"] = "trace_study"
    basis: BasisSettings = BasisSettings(kind="tabular")

    methods: Annotated[tuple[str, ...], Field(min_length=1)] = ("true_online_sarsa",)
    lams: Annotated[tuple[Fraction, ...], Field(min_length=1)] = (0.0, 0.4, 0.8, 0.9, 1.0)
    step_sizes: Annotated[tuple[Positive, ...], Field(min_length=1)] = (0.1, 0.2, 0.4, 0.6, 0.8)
    epsilon: Fraction = 0.1

    successor_features: bool = False
    """Learn ψ and value it as ψ·w, in place of learning the value itself."""

    has_policy: ClassVar = False

    def standard_splits(self, train: list[str], held_out: list[str]) -> dict[str, list[str]]:
        return {"train": train, "validation": [], "held_out": []}

    @property
    def predicts(self) -> bool:
        """Whether the methods evaluate the uniformly random policy, rather than improve one."""
        return self.methods[0] not in CONTROL

    @property
    def measure(self) -> str:
        return "rms_error" if self.predicts else "return_per_episode"

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_methods(self.methods, [*BACKWARD_VIEWS, *FORWARD_VIEWS])
        if len({name in CONTROL for name in self.methods}) > 1:
            raise ValueError(
                "methods mixes prediction, scored by error, with control, scored by return. "
                "Run them as two studies."
            )
        for name in ("methods", "lams", "step_sizes"):
            values = getattr(self, name)
            if len(set(values)) < len(values):
                raise ValueError(f"{name} repeats a value. List each once.")
        if self.predicts:
            self.refuse_changes(["epsilon"], "on prediction, whose policy is uniformly random")
        return self

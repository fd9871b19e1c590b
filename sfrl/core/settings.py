"""The base of every group of settings, and the ranges that they share."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]

MAX_RUNS = 4096
MAX_TASKS = 4096
MAX_FEATURES = 4096
MAX_ACTIONS = 4096
MAX_OBSERVATION = 65_536
MAX_REPLAY = 1_000_000_000

DEFAULT_STEPS = 200_000

READING_SAVED = ContextVar("READING_SAVED", default=False)
"""A saved run spells out the defaults of its day, which must not count as a user's changes."""


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, NaN and infinity when they are built."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    unrecorded: ClassVar[dict[str, Any]] = {}
    """What runs did before they recorded a setting, where that is not its default."""

    @model_validator(mode="before")
    @classmethod
    def _as_runs_did(cls, values: Any) -> Any:
        is_saved = READING_SAVED.get() and isinstance(values, dict)
        return cls.unrecorded | values if is_saved else values

    def refuse_changes(self, names: Sequence[str], reason: str) -> None:
        """For validators: these settings have no effect here, so must keep their defaults."""
        for name in () if READING_SAVED.get() else names:
            default = type(self).model_fields[name].default
            if getattr(self, name) != default:
                fix = "its defaults" if isinstance(default, Settings) else f"its default, {default}"
                raise ValueError(f"{name} has no effect {reason}. Leave it at {fix}.")


class AgentSettings(Settings):
    """The `agent` config group, with all that a run needs to know about its kind of agent."""

    kind: str

    only_env: ClassVar[str | None] = None
    """The one kind of environment that the agent can play, if it cannot play all."""
    inherited: ClassVar[tuple[str, ...]] = ()
    """The agent's settings that a grown library takes from its source."""
    has_policy: ClassVar[bool] = True
    """Whether a run leaves a policy to load."""
    heads_are_tasks: ClassVar[bool] = False
    """Whether a policy's first heads are those of `tasks.train`, in order."""
    seeds_share_heads: ClassVar[bool] = True
    """Whether a head stands for the same task in every seed."""

    @property
    def uses(self) -> frozenset[str]:
        """Those of `Config.optional_keys` that have an effect. Setting another is refused."""
        return frozenset()

    def default_steps(self, tasks: int) -> int:
        """The transitions in a run with this many training tasks."""
        return DEFAULT_STEPS

    def standard_splits(self, train: list[str], held_out: list[str]) -> dict[str, list[str]]:
        """Each split's default tasks, given the environment's standard ones."""
        return {"train": train, "validation": train, "held_out": held_out}

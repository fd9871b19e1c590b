"""Everything that defines a run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, InstanceOf, PlainSerializer, model_validator

from sfrl.core.dataset import Dataset
from sfrl.core.estimators import ReturnSettings
from sfrl.core.settings import MAX_RUNS, MAX_TASKS, READING_SAVED, Fraction, Settings, Whole
from sfrl.deep.features.settings import GivenFeatures, LearnedFeatures
from sfrl.deep.settings import (
    DEFAULT_GAMMA,
    DqnSettings,
    Execution,
    SfdqnSettings,
    SfolsSettings,
    UsfaSettings,
)
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.offline import OfflineSettings
from sfrl.envs.random_walk import RandomWalkSettings
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.evaluation.factory import AnyEvaluator, build_evaluator
from sfrl.evaluation.settings import EvalSettings
from sfrl.linear.settings import StudySettings, TransferSettings
from sfrl.runs.trees import flatten, validated
from sfrl.tasks.lists import Tasks
from sfrl.tasks.loading import TaskList

AnyEnv = (
    ReacherSettings | GymnasiumSettings | FourRoomSettings | RandomWalkSettings | OfflineSettings
)
AnyAgent = (
    SfdqnSettings | SfolsSettings | UsfaSettings | DqnSettings | TransferSettings | StudySettings
)
AnyFeatures = GivenFeatures | LearnedFeatures
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d{1,2})?)$")]
WRITTEN_AS_TEXT = PlainSerializer(str, when_used="json-unless-none")

AGENTS = {kind.model_fields["kind"].default: kind for kind in AnyAgent.__args__}

DEFAULT_EXPERIMENT = "reacher_sfdqn"
TAGS = {"env": "kind", "agent": "kind", "returns": "name", "features": "kind", "logger": "kind"}
"""The config groups, and the key that says which of its kinds each one is."""
PRESENT_KEYS = ("device", "execution", "checkpoint_seconds", "logger")
"""These say where and how a run is computed, so may change whenever it resumes."""
SPLITS = ("train", "validation", "held_out")


class SplitSettings(Settings):
    train: TaskList = None
    validation: TaskList = None
    """What sweeps are judged on. By default the environment's standard training tasks."""
    held_out: TaskList = None


class TaskSettings(SplitSettings):
    sampling: tuple[Annotated[float, Field(ge=0)], ...] | None = None
    """Each training task's share of the experience."""
    count: int | None = Field(default=None, ge=1, le=MAX_TASKS)
    """How many tasks to draw at random (four-room)."""


class LibrarySettings(Settings):
    source: str | None = None
    """A trained run's folder, whose heads and replay this run starts from."""
    add: TaskList = None
    updates: Whole = 8000
    """Updates on the stored replay, before any new transition."""
    limit: int | None = Field(default=None, ge=1, le=MAX_TASKS)
    min_distance: float = Field(default=0.0, ge=0)

    adapted: TaskList = None
    stored_steps: Whole = 0
    """Found when the run starts: the tasks that got a head, and the transitions that came along."""

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if self.source is None:
            self.refuse_changes(list(type(self).model_fields), "until source names a run to grow")
        return self


class DatasetSettings(Settings):
    source: Annotated[str | InstanceOf[Dataset] | None, WRITTEN_AS_TEXT] = None
    """An .npz of named arrays or, from Python, the arrays themselves."""
    updates: Whole = 8000
    """Updates on the dataset, before any new transition."""

    transitions: Whole = 0
    checksum: str | None = None
    """Found when the run starts."""

    def read(self) -> Dataset:
        assert self.source is not None
        return Dataset.read(self.source) if isinstance(self.source, str) else self.source

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if self.source is None:
            self.refuse_changes(list(type(self).model_fields), "until source names a dataset")
        return self


class LoggerSettings(Settings):
    kind: Literal["local", "wandb"] = "local"
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    mode: Literal["online", "offline"] | None = None
    """Unset values come from W&B's own environment variables."""


class Stated(Settings):
    """What the user who began a run asked for. The rest were the defaults of that day."""

    keys: tuple[str, ...] = ()
    choices: dict[str, str] = Field(default_factory=dict)
    """The config files that were chosen by name, by group."""
    files: dict[str, str] = Field(default_factory=dict)
    """The task files, by key."""


class Config(Settings):
    experiment: str = DEFAULT_EXPERIMENT
    seed: int = Field(default=0, ge=0, lt=2**62)
    runs: int = Field(default=1, ge=1, le=MAX_RUNS)
    steps: int | None = Field(default=None, ge=0, le=10**12)
    schedule_steps: Whole | None = None
    """The length of every schedule. By default `steps` as it was when the run started."""
    gamma: Fraction = DEFAULT_GAMMA

    env: AnyEnv = Field(default_factory=ReacherSettings, discriminator="kind")
    agent: AnyAgent = Field(default_factory=SfdqnSettings, discriminator="kind")
    returns: ReturnSettings | None = None
    features: Annotated[AnyFeatures, Field(discriminator="kind")] | None = None
    tasks: TaskSettings = Field(default_factory=TaskSettings)
    library: LibrarySettings = Field(default_factory=LibrarySettings)
    dataset: DatasetSettings = Field(default_factory=DatasetSettings)
    eval: EvalSettings = Field(default_factory=EvalSettings)

    stated: Stated | None = None
    """Recorded when the run starts."""

    device: Device = "auto"
    execution: Execution = "auto"
    checkpoint_seconds: float = Field(default=10.0, ge=0)
    """The least time between checkpoints."""
    logger: LoggerSettings = Field(default_factory=LoggerSettings)

    @property
    def seeds(self) -> tuple[int, ...]:
        return tuple(range(self.seed, self.seed + self.runs))

    @property
    def from_rewards(self) -> bool:
        """Whether the agent knows its tasks only by their scalar rewards."""
        return self.features is not None and self.features.from_rewards

    def splits(self) -> dict[str, Tasks]:
        """The tasks of a resolved config."""
        listed = {split: getattr(self.tasks, split) for split in SPLITS}
        listed |= {"adapted": self.library.adapted} if self.library.adapted else {}
        return {split: self.env.load_tasks(entries, split) for split, entries in listed.items()}

    def evaluator(self, splits: dict[str, Tasks] | None = None, fit: bool = False) -> AnyEvaluator:
        """For a resolved config's policies, on its own tasks unless `splits` are given."""
        splits = splits or self.splits()
        fitted = self.splits()["train"] if self.from_rewards else None
        return build_evaluator(self.env, self.gamma, self.eval, splits, fitted, fit)

    def results_settings(self) -> dict[str, Any]:
        """By dotted key, the settings that say what is computed, and not where or how."""
        elsewhere = {"stated", *PRESENT_KEYS}
        elsewhere |= set() if self.library.source else {"library"}
        elsewhere |= set() if self.dataset.source else {"dataset"}
        return flatten(self.model_dump(mode="json", exclude=elsewhere))

    def optional_keys(self) -> dict[str, bool]:
        """Whether each key is set that has an effect only where the agent `uses` it."""
        return {
            "returns": self.returns is not None,
            "features": self.features is not None,
            "tasks.sampling": self.tasks.sampling is not None,
            "tasks.count": self.tasks.count is not None,
            "library": self.library.source is not None,
            "dataset": self.dataset.source is not None,
            "eval.candidates": self.eval.candidates is not None,
            "eval.gpi": not self.eval.gpi,
            "execution": self.execution not in ("auto", "eager"),
            "device": self.device.startswith("cuda"),
        }

    @model_validator(mode="after")
    def _let_a_training_task_stand_for_the_environment(self) -> Self:
        """Its default arguments may be missing, or be those of a held-out task."""
        if isinstance(self.env, GymnasiumSettings) and self.env.has_keyword_tasks:
            for kwargs in (self.env.load_tasks(self.tasks.train, "tasks.train").kwargs or [])[:1]:
                object.__setattr__(self, "env", self.env.for_task(kwargs))
        return self

    @model_validator(mode="after")
    def _refuse_what_the_agent_cannot_use(self) -> Self:
        agent = self.agent
        if agent.only_env not in (None, self.env.kind):
            raise ValueError(
                f"agent={agent.kind} needs env={agent.only_env}. Elsewhere, choose another agent."
            )
        for key, is_set in self.optional_keys().items():
            if is_set and key not in agent.uses:
                raise ValueError(f"{key} has no effect with agent={agent.kind}")
        if self.dataset.source and self.library.source:
            raise ValueError("replay starts from either dataset.source or library.source")
        if self.dataset.source and self.from_rewards:
            raise ValueError("a dataset holds φ and no rewards, so it needs given φ and w")
        if self.steps and not self.env.can_be_played:
            raise ValueError(f"env={self.env.kind} cannot take steps: set dataset.updates instead")
        return self


def saved_config(values: Any) -> Config:
    """The config of a run that has started."""
    token = READING_SAVED.set(True)
    try:
        return validated(Config, values)
    finally:
        READING_SAVED.reset(token)

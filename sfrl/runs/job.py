"""What the training loop needs of each kind of agent, beyond its `Trainer`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sfrl.core.spec import Spec
from sfrl.core.state import State
from sfrl.core.trainer import Trainer
from sfrl.display.tables import Table
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row
from sfrl.evaluation.tables import summary_tables
from sfrl.policy import Policy
from sfrl.runs.config import Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# By name, so that a deep run never loads Numba, nor a linear one torch.
JOBS = {
    "sfdqn": ("sfrl.runs.deep_job", "DeepJob"),
    "usfa": ("sfrl.runs.deep_job", "DeepJob"),
    "sfols": ("sfrl.runs.deep_job", "DeepJob"),
    "dqn": ("sfrl.runs.deep_job", "DeepJob"),
    "linear": ("sfrl.runs.transfer_job", "TransferJob"),
    "trace_study": ("sfrl.runs.study_job", "StudyJob"),
}


def job_class(config: Config) -> "type[Job]":
    module, name = JOBS[config.agent.kind]
    kind: type[Job] = getattr(import_module(module), name)
    return kind


class Job(ABC):
    """Built from a resolved config. The constructor refuses whatever cannot run."""

    trainer: Trainer
    steps: int
    """The transitions at which each run ends."""
    device = "cpu"

    def __init__(self, config: Config) -> None:
        self.config = config
        self.splits = config.splits()

    def start(self, state: State | None) -> None:
        """Get `trainer` ready, continuing from `state` if there is one."""
        if state:
            self.trainer.restore(state)

    def close(self) -> None:  # noqa: B027
        """Close the environments, whether or not the job was started."""

    @staticmethod
    @abstractmethod
    def load_policy(
        config: Config, state: State, run: int, device: str, spec: Spec | None
    ) -> Policy:
        """From the `policy/` part of a trainer's state, and the spec if the run recorded one."""

    @abstractmethod
    def evaluate(self) -> Iterator[Outcome]:
        """Each run's results as it stands, worked out when they are asked for."""

    @abstractmethod
    def divergence_message(self) -> str:
        """What went wrong, and which setting to change."""

    @abstractmethod
    def figures(
        self, summary: dict[str, Any], rows: Sequence[Row], first_run: Outcome
    ) -> "dict[str, Figure]":
        """By file name."""

    def state(self) -> State:
        """What a checkpoint holds. It is written at once, so it need not be a copy."""
        return self.trainer.state()

    def notes(self, run: int) -> list[str]:
        """Sentences that the user should read with a run's results."""
        return []

    def work(self) -> tuple[int, int]:
        """The work that is done, and all of it."""
        return self.trainer.step, self.steps

    def task_names(self) -> dict[str, list[str]]:
        return {split: tasks.names for split, tasks in self.splits.items()}

    def tables(self, summary: dict[str, Any]) -> list[Table]:
        return summary_tables(summary)

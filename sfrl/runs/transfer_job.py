"""A four-room agent as a job."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import State, part
from sfrl.envs.four_room import FourRoomSettings
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row
from sfrl.linear.policy import LinearPolicy
from sfrl.linear.settings import TransferSettings
from sfrl.linear.transfer import TransferTrainer
from sfrl.policy import Policy
from sfrl.runs.config import Config
from sfrl.runs.job import Job

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TransferJob(Job):
    """A training task's return is the reward collected while learning it."""

    trainer: TransferTrainer

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._agent = cast(TransferSettings, config.agent)
        steps, listed = config.steps or 0, self.splits["train"]
        count = len(listed) or config.tasks.count or 1
        schedule = config.schedule_steps or 0
        self._steps_per_task = schedule // count
        self.steps = min(steps, self._steps_per_task * count) if steps <= schedule else steps
        if min(steps, schedule) < count:
            raise SfrlError(f"steps={steps} is not even one for each of the {count} tasks")
        needed = TransferTrainer.memory_bytes(
            self._agent, runs=config.runs, steps=self.steps, steps_per_task=self._steps_per_task
        )
        machine.require_memory(needed, machine.free_memory(), "main", "runs or tasks.count")
        self.evaluator = config.evaluator(self.splits | {"train": listed.select([])})
        self.evaluator.require_memory(count * config.env.spec().actions * listed.weights.shape[1])
        self.trainer = TransferTrainer(
            self._agent,
            cast(FourRoomSettings, config.env),
            gamma=config.gamma,
            seeds=config.seeds,
            steps=self.steps,
            steps_per_task=self._steps_per_task,
            tasks=listed.weights if listed else None,
            threads=machine.threads(),
        )
        self._final_policies: State = {}

    def close(self) -> None:
        self.evaluator.close()

    @staticmethod
    def load_policy(
        config: Config, state: State, run: int, device: str, spec: Spec | None
    ) -> Policy:
        if device.startswith("cuda"):
            raise SfrlError(f"device={device} has no effect with agent=linear")
        return LinearPolicy(cast(TransferSettings, config.agent), state, run)

    def evaluate(self) -> Iterator[Outcome]:
        return map(self._outcome, range(self.config.runs))

    def _outcome(self, run: int) -> Outcome:
        """Only at the end: with hundreds of heads, a rollout costs as much as many tasks."""
        trainer = self.trainer
        if trainer.step < self.steps and not trainer.diverged.all():
            return Outcome({}, {})
        self._final_policies = self._final_policies or part(trainer.state(), "policy")
        outcome = self.evaluator.evaluate(LinearPolicy(self._agent, self._final_policies, run))
        collected = trainer.accumulated_rewards()[run]
        outcome.results["train"] = {
            "return": collected[:, -1],
            "score": [None] * len(collected),
            "w": trainer.tasks[run, : len(collected)],
            "within_task": collected.mean(0),
        }
        return outcome

    def task_names(self) -> dict[str, list[str]]:
        begun = self.trainer.task_rewards().shape[1]
        names = self.splits["train"].names[:begun] or [f"task {i + 1}" for i in range(begun)]
        return super().task_names() | {"train": names}

    def divergence_message(self) -> str:
        return self.trainer.divergence_message()

    def figures(
        self, summary: dict[str, Any], rows: Sequence[Row], first_run: Outcome
    ) -> "dict[str, Figure]":
        from sfrl.evaluation.figures import path_figures, transfer_figures

        curves = transfer_figures({self.config.experiment: summary})
        return curves | path_figures(self.config.env, self.evaluator.splits, first_run)

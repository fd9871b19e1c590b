"""The four-room agents and the trace studies as jobs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import State, part
from sfrl.display.tables import Table, show
from sfrl.envs.four_room import FourRoomSettings
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row, over_runs
from sfrl.linear.policy import LinearPolicy
from sfrl.linear.settings import StudySettings, TransferSettings
from sfrl.linear.study import StudyTrainer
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


class StudyJob(Job):
    """A run's result is its best cell, and `grid` holds them all as [method, λ, step size]."""

    trainer: StudyTrainer

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._agent, self.steps = cast(StudySettings, config.agent), config.steps or 0
        if [len(tasks) for tasks in self.splits.values()] != [1, 0, 0] or not self.steps:
            raise SfrlError("a trace study needs steps, one task in tasks.train, and no other task")
        self.trainer = StudyTrainer(
            self._agent,
            config.env,
            gamma=config.gamma,
            seeds=config.seeds,
            steps=self.steps,
            w=self.splits["train"].weights[0],
            threads=machine.threads(),
        )
        self._measure, self._sign = ("error", -1) if self._agent.predicts else ("return", 1)

    def close(self) -> None:
        self.trainer.close()

    @staticmethod
    def load_policy(
        config: Config, state: State, run: int, device: str, spec: Spec | None
    ) -> Policy:
        raise SfrlError("a trace study compares settings, and has no policy: use sfrl-report")

    def evaluate(self) -> Iterator[Outcome]:
        return map(self._outcome, range(self.config.runs))

    def _outcome(self, run: int) -> Outcome:
        if not self.trainer.step:
            return Outcome({}, {})
        grid = self.trainer.performance()[run]
        best = self._sign * np.fmax.reduce(self._sign * grid, axis=None)
        train = {"return": [None], "score": [None], self._measure: [best], "grid": grid}
        return Outcome({"train": train, "held_out": {"return": [], "score": []}}, {})

    def divergence_message(self) -> str:
        return self.trainer.divergence_message()

    def tables(self, summary: dict[str, Any]) -> list[Table]:
        agent, grid = self._agent, over_runs(summary, "train", "grid").mean(0)
        best = np.nan_to_num(self._sign * grid, nan=-np.inf).argmax(2)
        rows = [
            [f"{lam:g}"]
            + [
                f"{show(cells[j, at[j]])} ({agent.step_sizes[at[j]]:g})"
                for cells, at in zip(grid, best, strict=True)
            ]
            for j, lam in enumerate(agent.lams)
        ]
        title = f"Mean {self._measure} at the best step size (in brackets)"
        return [Table(title, ["λ", *agent.methods], rows)]

    def figures(
        self, summary: dict[str, Any], rows: Sequence[Row], first_run: Outcome
    ) -> "dict[str, Figure]":
        from sfrl.evaluation.figures import study_figures

        return study_figures(self._agent, summary)

"""A trace study as a job."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import State
from sfrl.display.tables import Table, show
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row, over_runs
from sfrl.linear.settings import StudySettings
from sfrl.linear.study import StudyTrainer
from sfrl.policy import Policy
from sfrl.runs.config import Config
from sfrl.runs.job import Job

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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

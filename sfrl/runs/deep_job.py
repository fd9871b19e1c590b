"""SFDQN and DQN as a job."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from sfrl.core import machine
from sfrl.core.state import State
from sfrl.deep.execution import check_execution, resolve_device
from sfrl.deep.growth import inherit
from sfrl.deep.plan import Plan
from sfrl.deep.policy import build_policy
from sfrl.deep.settings import DeepSettings, DqnSettings, SfdqnSettings
from sfrl.deep.trainer import DeepTrainer
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Row
from sfrl.policy import Policy
from sfrl.runs import library
from sfrl.runs.config import Config
from sfrl.runs.job import Job

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THREADS_PER_RUN = 4  # one run's matrices are too small to keep more busy


class DeepJob(Job):
    trainer: DeepTrainer

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        assert isinstance(config.agent, SfdqnSettings | DqnSettings)
        assert config.steps is not None
        assert config.returns
        assert config.features
        source, sampling = config.library.source, config.tasks.sampling
        self._plan = Plan(
            env=config.env,
            tasks=self.splits["train"].weights,
            steps=config.steps,
            seeds=config.seeds,
            gamma=config.gamma,
            agent=config.agent,
            returns=config.returns,
            features=config.features,
            shares=None if sampling is None else np.array(sampling),
            schedule_steps=config.schedule_steps,
            stored_steps=config.library.stored_steps,
            offline_updates=config.library.updates if source else 0,
        )
        self.steps = self._plan.total_steps
        self.evaluator = config.evaluator(self.splits)
        self._device = resolve_device(config.device)
        self.device = str(self._device)
        check_execution(config.execution, self._device)
        on_gpu = self._device.type == "cuda"
        machine.require_memory(
            self._plan.memory(),
            torch.cuda.mem_get_info(self._device)[0] if on_gpu else machine.free_memory(),
            "GPU" if on_gpu else "main",
            "runs, steps, agent.capacity, agent.batch or the network's size",
        )
        self.evaluator.require_memory(
            self._plan.shape.nets(config.agent) * sum(self._plan.shape.sizes(config.agent))
        )

    def start(self, state: State | None) -> None:
        config = self.config
        torch.set_num_threads(min(machine.threads(), THREADS_PER_RUN * config.runs))
        self.trainer = DeepTrainer(self._plan, config.device, config.execution)
        super().start(state)
        if config.library.source and not state:
            inherit(self.trainer, library.read_source(config.library.source).state)

    def close(self) -> None:
        self.evaluator.close()

    @staticmethod
    def load_policy(config: Config, state: State, run: int, device: str) -> Policy:
        assert isinstance(config.agent, DeepSettings)
        return build_policy(config.agent, config.features, state, run, device)

    def evaluate(self, run: int) -> Outcome:
        done, total = self.work()
        return self.evaluator.evaluate(self.trainer.policy(run), final=done == total)

    def work(self) -> tuple[int, int]:
        """An update on stored replay counts as a step of the copies."""
        envs, offline = self._plan.agent.envs, self._plan.offline_updates
        done = self.trainer.step + (offline - self.trainer.offline_left) * envs
        return done, self.steps + offline * envs

    def divergence_message(self) -> str:
        return (
            "The loss went non-finite, so the checkpoint keeps the last good weights. "
            f"Try a lower agent.lr than {self._plan.agent.lr:g}."
        )

    def figures(
        self, summary: dict[str, Any], rows: Sequence[Row], first_run: Outcome
    ) -> "dict[str, Figure]":
        from sfrl.evaluation.figures import curve_figures, outcome_figures

        return curve_figures(rows) | outcome_figures(self.config.env, self.splits, first_run)

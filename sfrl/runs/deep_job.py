"""A deep agent as a job."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import State
from sfrl.deep.agents.base import Blueprint, build_agent
from sfrl.deep.devices import resolve_device
from sfrl.deep.execution import check_execution
from sfrl.deep.growth import inherit
from sfrl.deep.memory import Footprint
from sfrl.deep.plan import Plan
from sfrl.deep.settings import DeepSettings
from sfrl.deep.snapshots import saved_policy
from sfrl.deep.trainer import DeepTrainer
from sfrl.evaluation.evaluator import Outcome
from sfrl.evaluation.results import Results, Row
from sfrl.policy import Policy
from sfrl.runs import library
from sfrl.runs.config import Config
from sfrl.runs.job import Job
from sfrl.runs.migrations import sizes_of_format_1

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THREADS_PER_RUN = 4  # one run's matrices are too small to keep more busy


class DeepJob(Job):
    trainer: DeepTrainer

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        assert isinstance(config.agent, DeepSettings)
        assert config.steps is not None
        assert config.returns
        assert config.features
        sampling, dataset = config.tasks.sampling, config.dataset
        starts_from = (x for x in (config.library, dataset) if x.source)
        whole_steps = dataset.transitions + -dataset.transitions % config.agent.envs
        self._plan = Plan(
            env=config.env,
            tasks=self.splits["train"].weights,
            task_kwargs=self.splits["train"].kwargs,
            steps=config.steps,
            seeds=config.seeds,
            gamma=config.gamma,
            agent=config.agent,
            returns=config.returns,
            features=config.features,
            shares=None if sampling is None else np.array(sampling),
            schedule_steps=config.schedule_steps,
            stored_steps=config.library.stored_steps + whole_steps,
            offline_updates=sum(x.updates for x in starts_from),
        )
        if whole_steps > (config.agent.capacity or whole_steps):
            raise SfrlError(f"agent.capacity cannot hold the dataset's {whole_steps:,} transitions")
        self.steps = self._plan.total_steps
        self.evaluator = config.evaluator(self.splits)
        self._device = resolve_device(config.device)
        self.device = str(self._device)
        check_execution(config.execution, self._device)
        footprint = Footprint(self._plan)
        footprint.require(self._device)
        self._psi_size = footprint.psi_values()
        self.evaluator.require_memory(self._psi_size)
        if config.agent.torso or config.agent.subclass:
            build_agent(self._plan.blueprint)  # a user's class is refused before any file is made

    def start(self, state: State | None) -> None:
        config = self.config
        torch.set_num_threads(min(machine.threads(), THREADS_PER_RUN * config.runs))
        self.trainer = DeepTrainer(self._plan, config.device, config.execution)
        super().start(state)
        if config.library.source and not state:
            source = library.read_source(config.library.source).state
            inherit(self.trainer, source, library.fitted_weights(config, self.splits["train"]))
        if config.dataset.source and not state:
            self.trainer.load(config.dataset.read())

    def close(self) -> None:
        self.evaluator.close()
        if hasattr(self, "trainer"):
            self.trainer.close()

    @staticmethod
    def load_policy(
        config: Config, state: State, run: int, device: str, spec: Spec | None
    ) -> Policy:
        assert isinstance(config.agent, DeepSettings)
        assert config.returns
        assert config.features
        sizes = len(config.tasks.train), state["weights"].shape[2]
        known = spec or sizes_of_format_1(config.agent.bins, state)
        blueprint = Blueprint(
            config.agent, config.returns, known, config.seeds, *sizes, config.env.goals
        )
        policy = saved_policy(blueprint, config.features, state, run, resolve_device(device))
        policy.environment = spec or config.env
        policy.ending_gamma = config.env.ending_gamma(config.gamma)
        return policy

    def state(self) -> State:
        return self.trainer.state(copy_replay=False)

    def evaluate(self) -> Iterator[Outcome]:
        runs, (done, total) = self.config.runs, self.work()
        if not self.config.env.can_be_played:
            unknown = {split: [None] * len(tasks) for split, tasks in self.splits.items()}
            results: Results = {split: {"return": x, "score": x} for split, x in unknown.items()}
            yield from [Outcome(results, {})] * runs
            return
        for team in self.trainer.teams(self.evaluator.has_room_for(runs, self._psi_size)):
            yield from self.evaluator.evaluate_team(team, final=done == total)

    def notes(self, run: int) -> list[str]:
        return self.trainer.notes(run)

    def work(self) -> tuple[int, int]:
        """An update on stored replay counts as a step of the copies."""
        envs, offline = self._plan.agent.envs, self._plan.offline_updates
        done = self.trainer.step + (offline - self.trainer.offline_left) * envs
        return done, self.steps + offline * envs

    def divergence_message(self) -> str:
        return (
            "The loss went non-finite, so the checkpoint keeps the last good weights. "
            f"Try a lower agent.lr than {self._plan.agent.lr:g}"
            + (", or a lower features.lr." if self.trainer.features.learns_phi else ".")
        )

    def figures(
        self, summary: dict[str, Any], rows: Sequence[Row], first_run: Outcome
    ) -> "dict[str, Figure]":
        from sfrl.evaluation.figures import curve_figures, outcome_figures

        if not self.config.env.can_be_played:
            return curve_figures(rows)
        return curve_figures(rows) | outcome_figures(self.config.env, self.splits, first_run)

"""Evaluating tasks that are keyword arguments, each in an environment of its own."""

import numpy as np

from sfrl.core.labelling import shows_goal
from sfrl.core.samples import Samples
from sfrl.core.state import Array
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.gym.one_world import require_same_spaces
from sfrl.evaluation.evaluator import Evaluator, Outcome
from sfrl.evaluation.fitting import TaskFitter, Told
from sfrl.evaluation.results import Results
from sfrl.evaluation.settings import EvalSettings
from sfrl.evaluation.team import Team
from sfrl.policy import Policy
from sfrl.tasks.lists import Tasks, distinct

ONLY = "task"


class RewardFitter(TaskFitter):
    """The environment's only feature is the task's reward, which no other task's replay holds."""

    def told(self, policy: Policy, samples: Samples | None = None) -> Told:
        weights, quality = super().told(policy, samples)
        return Told(weights, quality | {"samples": np.array([len(self._random_samples.obs)])})

    def replay_samples(self, policy: Policy) -> None:
        return None

    def _is_enough(self, samples: Samples) -> bool:
        return shows_goal(samples)


class OneTask(Evaluator):
    fitter_class = RewardFitter


class KeywordEvaluator:
    """As `Evaluator`. A held-out task's environment is first made for a `final` evaluation."""

    def __init__(
        self,
        env: GymnasiumSettings,
        gamma: float,
        settings: EvalSettings,
        splits: dict[str, Tasks],
        trained: Tasks,
    ) -> None:
        self.splits, self.tasks, self._trained = splits, distinct(splits.values()), trained
        self._arguments = env, gamma, settings
        self._made: dict[int, Evaluator] = {}
        self._first = self._of(trained.select([0]))

    def close(self) -> None:
        for evaluator in self._made.values():
            evaluator.close()

    def require_memory(self, psi_size: int) -> None:
        self._first.require_memory(psi_size)

    def has_room_for(self, runs: int, psi_size: int) -> bool:
        return False

    def evaluate_team(self, team: Team, final: bool = False) -> list[Outcome]:
        return [self.evaluate(policy, final=final) for policy in team.members]

    def parts(self) -> list[Evaluator]:
        return [self._part(index) for index in range(len(self.tasks))]

    def told(self, policy: Policy, from_replay: bool = False) -> Array:
        return np.concatenate([part.told(policy, from_replay) for part in self.parts()])

    def evaluate(self, policy: Policy, explain: bool = False, final: bool = False) -> Outcome:
        played: dict[int, Outcome] = {}
        results: Results = {}
        paths: dict[str, list[Array]] = {}
        for split, tasks in self.splits.items():
            places = self.tasks.find(tasks).tolist() if final or split != "held_out" else []
            for index in (index for index in places if index not in played):
                played[index] = self._part(index).evaluate(policy, explain, final)
                if final:
                    self._part(index).close()
            own = [played[index].results[ONLY] for index in places]
            names = dict.fromkeys(["return", "score", *(name for x in own for name in x)])
            results[split] = {
                name: np.array([x.get(name, [np.nan])[0] for x in own]) for name in names
            }
            paths[split] = [played[index].paths[ONLY][0] for index in places]
        return Outcome(results, paths)

    def _part(self, index: int) -> Evaluator:
        if index not in self._made:
            self._made[index] = self._of(self.tasks.select([index]))
        return self._made[index]

    def _of(self, task: Tasks) -> Evaluator:
        env, gamma, settings = self._arguments
        assert task.kwargs
        require_same_spaces(env, self._trained.select([0]) + task)
        return OneTask(env.for_task(task.kwargs[0]), gamma, settings, {ONLY: task}, self._trained)

"""A policy's returns and scores on any tasks."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sfrl.core import machine
from sfrl.core.errors import SfrlError
from sfrl.core.samples import Samples
from sfrl.core.state import Array, State
from sfrl.envs.base import EnvSettings
from sfrl.evaluation import utility
from sfrl.evaluation.controller import PolicyController
from sfrl.evaluation.fitting import TaskFitter, Told
from sfrl.evaluation.results import REPLAY, UTILITY, Results
from sfrl.evaluation.rollout import Arena, Rollout
from sfrl.evaluation.settings import EvalSettings
from sfrl.evaluation.team import Team, play_together
from sfrl.policy import Policy
from sfrl.tasks.library import reward_distances
from sfrl.tasks.lists import Tasks, distinct
from sfrl.tasks.loading import load_tasks

MAX_SOURCES = 32
"""With more heads than this, only those nearest to some task are played alone."""
TEAM_BYTES = 2**29
"""Runs are evaluated together only within this much memory."""
UTILITY_STEPS = 50_000
"""The drawn weights get more than one episode each only as far as these steps allow."""


class Outcome(NamedTuple):
    results: Results
    paths: dict[str, list[Array]]  # by split, each task's observations [time, obs] in one episode


class Evaluator:
    """Plays the tasks of all splits at once, and a task that is in several only once."""

    fitter_class = TaskFitter

    def __init__(
        self,
        env: EnvSettings,
        gamma: float,
        settings: EvalSettings,
        splits: dict[str, Tasks],
        fitted_heads: Tasks | None = None,
        fit: bool = False,
    ) -> None:
        """`fitted_heads` are the training tasks of an agent that knew them only by their rewards.

        With `fit`, a task is known only by its rewards even where φ is given.
        """
        self._settings, self.splits, self.tasks = settings, splits, distinct(splits.values())
        steps = settings.steps or env.evaluation_steps()
        self.arena = Arena(env, gamma, settings.episodes, steps, settings.epsilon, settings.seed)
        self._fitter = self.fitter_class(
            self.arena, self.tasks, settings.fit_samples, fitted_heads, fit
        )
        features = env.spec().feature_names
        self._candidates = load_tasks(settings.candidates, features, "eval.candidates")
        if self._candidates and fitted_heads is not None:
            raise SfrlError("eval.candidates needs an agent that was given its φ and w")
        self._has_utility = env.has_utility() and settings.weights > 0
        if settings.reference_point is not None:
            if not self._has_utility:
                raise SfrlError("eval.reference_point has no effect where no utility is measured")
            if len(settings.reference_point) != (width := len(env.spec().feature_names)):
                raise SfrlError(f"eval.reference_point needs a value for each of {width} features")

    def close(self) -> None:
        self.arena.close()

    def require_memory(self, psi_size: int) -> None:
        """Refuse at once an evaluation that would fail, given the values in one observation's ψ."""
        remedy = "eval.episodes, eval.steps or the number of tasks"
        machine.require_memory(self._memory(psi_size), machine.free_memory(), "main", remedy)

    def has_room_for(self, runs: int, psi_size: int) -> bool:
        """Whether all their episodes can be played at once."""
        copies = runs * len(self.tasks) * self.arena.episodes
        return copies <= self.arena.stage.capacity and runs * self._memory(psi_size) <= TEAM_BYTES

    def _memory(self, psi_size: int) -> int:
        spec, tasks, arena = self.arena.env.spec(), len(self.tasks), self.arena
        psi_size *= 1 + len(self._candidates)
        per_copy = 2048 + 12 * psi_size + 32 * len(spec.feature_names)
        per_episode = 16 * len(spec.feature_names) + 4 * spec.obs_size
        needed = min(tasks * arena.episodes, arena.stage.capacity) * per_copy
        return needed + tasks * (arena.episodes * per_episode + 8 * arena.steps * spec.obs_size)

    def evaluate_team(self, team: Team, final: bool = False) -> list[Outcome]:
        """What `evaluate` gives for each member."""
        if self._candidates or not self.tasks:
            return [self.evaluate(policy, final=final) for policy in team.members]
        told = {policy: self._fitter.told(policy) for policy in team.members}
        controllers = [self.controller(policy, own.weights) for policy, own in told.items()]
        played = zip(told, play_together(self.arena, team, controllers), strict=True)
        return [
            self.evaluate(x, final=final, played=rollout, told=told[x]) for x, rollout in played
        ]

    def evaluate(
        self,
        policy: Policy,
        explain: bool = False,
        final: bool = False,
        played: Rollout | None = None,
        told: Told | None = None,
    ) -> Outcome:
        """With `explain`, also find out where GPI's result comes from.

        A `final` evaluation adds what is too slow for every one: utility, and each task's optimum.
        """
        policy = self.as_played(policy)
        overall = {UTILITY: self._utility(policy)} if final and self._has_utility else {}
        if not self.tasks:
            empty: Results = {split: {"return": [], "score": []} for split in self.splits}
            return Outcome(empty | overall, {split: [] for split in self.splits})
        weights, quality = told or self._fitter.told(policy)
        controller = self.controller(policy, weights)
        rollout = played or self.arena.play(len(self.tasks), controller)
        returns = np.vecdot(rollout.total, self.tasks.weights)
        measures = {
            "return": returns,
            "score": self._score(returns),
            "discounted": np.vecdot(rollout.discounted, self.tasks.weights),
            "random_return": self._random_return,
            "reference_return": self._reference_return,
        }
        measures |= quality
        if (
            final
            and self._fitter.is_needed(policy)
            and (own := self._fitter.replay_samples(policy))
        ):
            measures |= self._from_replay(policy, own)
        if final and (front := self.arena.env.front(self.arena.gamma)) is not None:
            measures |= {"optimum": utility.optimum(self.tasks.weights, front)}
        if explain:
            measures |= {"predicted": controller.predicted(rollout.starts)}
            # A task-conditioned policy may choose among others than its stored heads.
            if policy.has_psi and controller.followed().shape[1] == len(policy.weights):
                measures |= self._explain(policy, weights, controller)
        places = {split: self.tasks.find(tasks) for split, tasks in self.splits.items()}
        results = {split: {k: x[at] for k, x in measures.items()} for split, at in places.items()}
        paths = {split: [rollout.paths[i] for i in at] for split, at in places.items()}
        return Outcome(results | overall, paths)

    def as_played(self, policy: Policy) -> Policy:
        return policy.with_candidates(self._candidates.weights) if self._candidates else policy

    def parts(self) -> list["Evaluator"]:
        """Those that play its tasks, each in one environment."""
        return [self]

    def told(self, policy: Policy, from_replay: bool = False) -> Array:
        """The tasks [task, feature] as the policy is told them.

        They are fitted to random play or, `from_replay`, to the run's own if that can be labelled.
        """
        samples = self._fitter.replay_samples(policy) if from_replay else None
        return self._fitter.told(policy, samples).weights

    def controller(self, policy: Policy, weights: Array) -> PolicyController:
        if self._settings.gpi:
            return PolicyController(policy, weights)
        nearest = self._distances(policy, weights).argmin(1)
        return PolicyController(policy, policy.weights[nearest], nearest)

    def _utility(self, policy: Policy) -> dict[str, Any]:
        arena, settings = self.arena, self._settings
        width = len(arena.env.spec().feature_names)
        told = drawn = utility.drawn_weights(settings.seed, settings.weights, width)
        if self._fitter.is_needed(policy):
            told = np.array([self._fitter.fit(policy, w).w for w in drawn])
        returns, episodes = arena.sample(len(drawn), self.controller(policy, told), UTILITY_STEPS)
        random, front = self._random_play.discounted[0], arena.env.front(arena.gamma)
        reference = np.array(settings.reference_point or utility.default_reference(random, front))
        measures = utility.utility_measures(drawn, returns, random, front, reference)
        return measures | {"episodes": episodes}

    def _from_replay(self, policy: Policy, samples: Samples) -> State:
        weights, quality = self._fitter.told(policy, samples)
        rollout = self.arena.play(len(self.tasks), self.controller(policy, weights))
        returns = np.vecdot(rollout.total, self.tasks.weights)
        measures = {"return": returns, "score": self._score(returns)} | quality
        return {REPLAY + name: values for name, values in measures.items()}

    def _distances(self, policy: Policy, weights: Array) -> Array:
        """Reward distances [task, head] over random play."""
        return reward_distances(weights, policy.weights, policy.seen_features(self._samples))

    def _explain(
        self, policy: Policy, weights: Array, controller: PolicyController
    ) -> dict[str, Array]:
        distances = self._distances(policy, weights)
        heads = np.arange(len(policy.weights))
        if len(heads) > MAX_SOURCES:
            heads = np.unique(distances.argmin(1))
        # A source policy plays the same way whatever the task, so one rollout serves them all.
        alone = PolicyController(policy, policy.weights[heads], heads)
        returns = np.full(distances.shape, np.nan)
        returns[:, heads] = self.tasks.weights @ self.arena.play(len(heads), alone).total.T
        return {
            "source_return": returns,
            "source_score": self._score(returns.T).T,
            "followed": controller.followed(),
            "reward_distance": distances,
        }

    def _score(self, returns: Array) -> Array:
        gain = self._reference_return - self._random_return
        score: Array = (returns - self._random_return) / np.where(gain > 0, gain, np.nan)
        return score

    @cached_property
    def _samples(self) -> Samples:
        return self.arena.random_play(self._settings.fit_samples)

    @cached_property
    def _random_play(self) -> Rollout:
        shape = self.arena.env.spec().action_shape
        return self.arena.play(1, lambda env, obs, _: np.zeros((len(obs), *shape), int), epsilon=1)

    @cached_property
    def _random_return(self) -> Array:
        returns: Array = self.tasks.weights @ self._random_play.total[0]
        return returns

    @cached_property
    def _reference_return(self) -> Array:
        """NaN for a task that the environment has no controller for."""
        returns = np.full(len(self.tasks), np.nan)
        scripted = np.flatnonzero(self.arena.env.has_reference(self.tasks.weights))
        if len(scripted):
            weights = self.tasks.weights[scripted]
            rollout = self.arena.play(
                len(weights), lambda env, obs, groups: env.reference_actions(weights[groups])
            )
            returns[scripted] = np.vecdot(rollout.total, weights)
        return returns

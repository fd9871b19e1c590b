"""What a policy is told of its tasks: their weights, or a fit to their rewards."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sfrl.core.fit import TaskFit
from sfrl.core.labelling import FEWEST_EVENTS, gathered
from sfrl.core.samples import Samples
from sfrl.core.state import Array, State
from sfrl.evaluation.rollout import Arena
from sfrl.policy import Policy
from sfrl.tasks.lists import Tasks


class Told(NamedTuple):
    weights: Array  # [task, feature] as the policy is told them
    quality: State  # [task] measures of their fits, where they were fitted


class TaskFitter:
    def __init__(
        self, arena: Arena, tasks: Tasks, count: int, fitted_heads: Tasks | None, always: bool
    ) -> None:
        """A fit takes `count` samples. `Evaluator` explains the rest, and calls `always` `fit`."""
        self._arena, self._tasks, self._count, self._always = arena, tasks, count, always
        self._heads = None if fitted_heads is None else fitted_heads.find(tasks)

    def is_needed(self, policy: Policy) -> bool:
        return self._always or self._heads is not None or policy.learned_features

    def told(self, policy: Policy, samples: Samples | None = None) -> Told:
        """Its own tasks, fitted to random play unless there are `samples`."""
        if not self.is_needed(policy):
            return Told(self._tasks.weights, {})
        fits = [self.fit(policy, w, samples) for w in self._tasks.weights]
        weights, r2, coverage = map(np.array, zip(*fits, strict=True))
        if self._heads is not None and not self._always:
            known = self._heads >= 0
            weights[known] = policy.weights[self._heads[known]]
        quality = {"r2": r2, "coverage": coverage}
        return Told(weights, {name: x for name, x in quality.items() if np.isfinite(x).any()})

    def fit(self, policy: Policy, w: Array, samples: Samples | None = None) -> TaskFit:
        """To the rewards of the environment's task `w` [feature]."""
        obs, action, next_obs, features, ended = samples or self._random_samples
        if not policy.learned_features:
            return policy.fit_task(features @ w, features=features)
        return policy.fit_task(
            features @ w, obs=obs, action=action, next_obs=next_obs, terminated=ended
        )

    def replay_samples(self, policy: Policy) -> Samples | None:
        """Of the run's own experience, if a task's rewards follow from the φ that it kept."""
        if not (own := policy.experience) or not own.features.size:
            return None
        own = own.select(np.flatnonzero(np.isfinite(own.features).all(1)))
        return own.thinned(self._count) if len(own.obs) else None

    @cached_property
    def _random_samples(self) -> Samples:
        return gathered(self._arena.random_play, self._count, self._is_enough)

    def _is_enough(self, samples: Samples) -> bool:
        """A fit knows nothing of a source of reward that random play has not met."""
        fired = np.count_nonzero(samples.features[:, self._tasks.weights.any(0)], axis=0)
        return bool((fired >= min(FEWEST_EVENTS, self._count)).all())

"""From a new task's rewards, in whichever form a user has them, to its w."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from sfrl.core.arguments import checked
from sfrl.core.errors import SfrlError
from sfrl.core.fit import TaskFit, fit_weights
from sfrl.core.labelling import RewardFunction, as_rates, gathered, labelled, played, shows_goal
from sfrl.core.samples import Samples
from sfrl.core.spec import Spec
from sfrl.core.state import Array

DEFAULT_SAMPLES, COVERAGE_SAMPLES = 1000, 2048


class TaskFitting(ABC):
    """The part of a `Policy` that knows its features, and fits tasks to them."""

    weights: Array
    """[head, feature] each head's own task."""
    learned_features = False
    ridge = 0.0
    """The default penalty of `fit_task`."""
    prior: Array | None = None
    experience: Samples | None = None
    """A uniform sample of the transitions that it learned from."""
    ending_gamma: float | None = None
    """γ, where a reward that ends an episode for one task alone counts as a rate."""

    @property
    @abstractmethod
    def spec(self) -> Spec:
        """The environment's spaces and feature names."""

    @abstractmethod
    def _transitions(
        self, obs: ArrayLike, action: ArrayLike, next_obs: ArrayLike
    ) -> tuple[Array, Array, Array]:
        """A user's transitions, checked: [batch, obs], [batch, *action_shape] and [batch, obs]."""

    def _features(self, obs: Array, action: Array, next_obs: Array) -> Array:
        raise SfrlError("this run's φ comes from its environment: pass it as features=")

    def features(self, obs: ArrayLike, action: ArrayLike, next_obs: ArrayLike) -> Array:
        """The learned φ̃ [batch, feature] of transitions."""
        return self._features(*self._transitions(obs, action, next_obs))

    def seen_features(self, samples: Samples) -> Array:
        """[sample, feature] the φ that this policy's tasks are weights of."""
        return self.features(*samples[:3]) if self.learned_features else samples.features

    def fit_task(
        self,
        reward: ArrayLike | RewardFunction | gymnasium.Env[Any, Any],
        *,
        features: ArrayLike | None = None,
        obs: ArrayLike | None = None,
        action: ArrayLike | None = None,
        next_obs: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        samples: int | None = None,
        ridge: float | None = None,
    ) -> TaskFit:
        """Fit a w to a task's rewards. `reward` is one of:

        - rewards [sample], with their `features` if φ is given, and else with their transitions;
        - a function of one (obs, action, next_obs), which labels `samples` of the run's own;
        - an environment that pays the task's reward, which takes `samples` random steps.

        By default that is 1,000, and more where the reward is sparse.
        """
        if ridge is not None and checked("ridge", ridge, ()) < 0:
            raise SfrlError(f"ridge={ridge} must not be negative")
        if isinstance(reward, type | str | gymnasium.vector.VectorEnv):
            raise SfrlError(f"{reward!r} is no reward: pass one environment, made for the task")
        if callable(reward) or isinstance(reward, gymnasium.Env):
            if any(x is not None for x in (features, obs, action, next_obs, terminated)):
                raise SfrlError("a function or an environment finds its own transitions: pass none")
            return self._fit_found(reward, samples, ridge)
        if samples is not None:
            raise SfrlError("samples= has no effect on rewards that are given as an array")
        if obs is not None and action is not None and next_obs is not None and features is None:
            transitions = self._transitions(obs, action, next_obs)
            phi, shape = self._features(*transitions), (len(transitions[0]),)
            ended = np.zeros(shape) if terminated is None else terminated
            ended, paid = checked("terminated", ended, shape) != 0, checked("reward", reward, shape)
            return self._fit(
                self._as_trained(Samples(*transitions, paid[:, None], ended)), phi, ridge
            )
        if self.learned_features:
            raise SfrlError("this run learned its φ: pass obs=, action= and next_obs= alone")
        if features is None:
            raise SfrlError("pass each reward's φ as features=")
        return self._fit(reward, features, ridge)

    def _fit_found(
        self,
        source: RewardFunction | gymnasium.Env[Any, Any],
        count: int | None,
        ridge: float | None,
    ) -> TaskFit:
        if count is not None and (not isinstance(count, int | np.integer) or count < 1):
            raise SfrlError(f"samples={count!r} must be a whole number from 1")
        own = None if isinstance(source, gymnasium.Env) else self.experience

        def gather(count: int) -> Samples:
            if isinstance(source, gymnasium.Env):
                if not self.learned_features:
                    raise SfrlError("this run's φ is given: pass a function, or features=")
                return played(source, count, self.spec)
            if own is None:
                raise SfrlError("this run keeps no transitions to label: pass rewards as an array")
            return labelled(source, own.thinned(count), self.spec)

        found = gather(count) if count else gathered(gather, DEFAULT_SAMPLES, self._shows_task)
        count, first = len(found.obs), found.features[0, 0]
        if (found.features == first).all() and not (first and found.terminated.any()):
            raise SfrlError(
                f"the reward was {first:g} in all {count:,} transitions, which say nothing of the "
                "task. Raise samples=, or pass transitions that reach its goal as arrays."
            )
        phi = self.seen_features(own.thinned(count) if own else found)
        return self._fit(self._as_trained(found), phi, ridge)

    def _shows_task(self, samples: Samples) -> bool:
        """Whether these, whose only feature is a task's reward, are enough to fit it to."""
        return shows_goal(samples)

    def _as_trained(self, samples: Samples) -> Array:
        """[sample] the rewards that are their only feature."""
        if self.experience and self.ending_gamma is not None:
            return as_rates(samples, self.experience, self.ending_gamma)
        return samples.features[:, 0]

    def _fit(self, reward: Any, features: ArrayLike, ridge: float | None) -> TaskFit:
        phi = checked("features", features, (None, self.weights.shape[1]))
        if len(phi) == 0:
            raise SfrlError("fitting a task needs at least one reward")
        rewards = checked("reward", reward, (len(phi),))
        ridge = self.ridge if ridge is None else float(ridge)
        fit = fit_weights(phi, rewards, ridge, self.prior, self._experienced_features)
        return fit._replace(w=self._guided(fit.w, rewards))

    def _guided(self, w: Array, reward: Array) -> Array:
        """A task that was fitted to `reward`, as this policy is best told it."""
        return w

    @cached_property
    def _experienced_features(self) -> Array | None:
        return self.experience and self.seen_features(self.experience.thinned(COVERAGE_SAMPLES))

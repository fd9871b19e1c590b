"""The batched-environment interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sfrl.core.settings import Settings
from sfrl.core.spec import Spec as Spec
from sfrl.core.state import Array, State


class Step(NamedTuple):
    """One transition of every copy. The arrays are the caller's to keep."""

    obs: Array  # [env, obs] what to act on next: a new episode's start where one ended
    features: Array  # [env, feature] φ; the reward for task w is φ·w
    terminated: Array  # [env]
    truncated: Array  # [env]
    final_obs: Array  # [env, obs] where the step led, before any reset


class BatchEnv(ABC):
    """Independent copies of one environment, one per seed, that reset themselves."""

    spec: Spec

    @abstractmethod
    def reset(self) -> Array:
        """Start a new episode in every copy, and return the observations [env, obs]."""

    @abstractmethod
    def step(self, actions: Array) -> Step:
        """Apply integer actions [env]."""

    @abstractmethod
    def state(self) -> State:
        """All that `restore` needs to continue exactly."""

    @abstractmethod
    def restore(self, state: State) -> Array | None:
        """Continue from the `state` of an environment built with the same seeds.

        Returns None if that was exact. Otherwise every copy has started a new episode, and these
        are the observations [env, obs].
        """

    @abstractmethod
    def render(self, index: int, w: Array) -> Array:
        """A picture [height, width, 3] of one copy, playing the task w [feature]."""

    def reference_actions(self, weights: Array) -> Array:
        """A scripted controller's actions [env], for tasks [env, feature] that `has_reference`."""
        raise TypeError(f"{type(self).__name__} has no scripted controller")

    def positions(self, obs: Array) -> Array | None:
        """The points [..., 2] that draw observations [..., obs] as a path, if any do."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what the copies hold. Closing twice does no harm."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class EnvSettings(Settings):
    """The `env` config group. Importing one never loads its simulator."""

    __slots__ = ("_spec",)  # pydantic neither compares, copies nor pickles a slot

    @abstractmethod
    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        """One copy per seed. `time_limit` replaces the one for training episodes."""

    def spec(self) -> Spec:
        """Found once for each instance."""
        if not hasattr(self, "_spec"):
            object.__setattr__(self, "_spec", self._find_spec())
        spec: Spec = object.__getattribute__(self, "_spec")
        return spec

    def _find_spec(self) -> Spec:
        with self.build([0]) as env:
            return env.spec

    def module(self) -> str:
        """The module that defines the environment."""
        return type(self).__module__

    def evaluation_steps(self) -> int:
        """The default for the longest episode in evaluation."""
        return 500

    def standard_tasks(self, feature_names: Sequence[str]) -> tuple[list[str], list[str]]:
        """The default training and held-out tasks, as names of features."""
        return list(feature_names), []

    def exact_prediction(self, gamma: float) -> tuple[Array, Array] | None:
        """Every observation [state, obs] and its ψ [state, feature] under random play, if known."""
        return None

    def has_reference(self, weights: Array) -> Array:
        """[task] whether a scripted controller sets a score's 1, for tasks [task, feature]."""
        return np.zeros(len(weights), bool)

    def goals(self, weights: Array) -> Array:
        """What a goal-conditioned DQN is told [task, goal] of tasks [task, feature]."""
        return weights

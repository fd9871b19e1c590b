"""The batched-environment interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from sfrl.core.settings import Settings
from sfrl.core.spec import Spec
from sfrl.core.state import Array, State
from sfrl.tasks.keywords import load_keyword_tasks
from sfrl.tasks.lists import Tasks
from sfrl.tasks.loading import TaskList, load_tasks

T = TypeVar("T")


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
        """Apply the actions' numbers [env, *action_shape]."""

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


class Episodes:
    """Plays one episode per seed, as often as it is asked to: what evaluation needs."""

    capacity = 2**62
    """The most seeds to start at once."""

    def __init__(self, build: Callable[[Sequence[int]], BatchEnv]) -> None:
        self._build = build
        self.env: BatchEnv | None = None

    def start(self, seeds: Sequence[int]) -> Array:
        """The first observations [env, obs]."""
        self.close()
        self.env, self._count = self._build(seeds), len(seeds)
        return self.env.reset()

    def step(self, copies: Array, actions: Array) -> Step:
        """One transition of those copies [n] whose episodes have not ended."""
        assert self.env
        if len(copies) == self._count:
            return self.env.step(actions)
        padded = np.zeros((self._count, *actions.shape[1:]), np.int64)
        padded[copies] = actions
        return Step(*(column[copies] for column in self.env.step(padded)))

    def may_be_certain(self) -> bool:
        """Whether the seed may have no effect on an episode."""
        return False

    def were_certain(self) -> Array:
        """[env] whether the episodes since `start` would be the same with any other seed."""
        return np.zeros(self._count, bool)

    def close(self) -> None:
        env, self.env = self.env, None
        if env:
            env.close()


class EnvSettings(Settings):
    """The `env` config group. Importing one never loads its simulator."""

    can_be_played: ClassVar[bool] = True

    __slots__ = ("_found",)  # pydantic neither compares, copies nor pickles a slot

    @abstractmethod
    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        """One copy per seed. `time_limit` replaces the one for training episodes."""

    def spec(self) -> Spec:
        return self._once("spec", self._find_spec)

    @property
    def has_keyword_tasks(self) -> bool:
        """Whether a task is keyword arguments of the environment, and not weights."""
        return False

    def ending_gamma(self, gamma: float) -> float | None:
        """γ, where a reward that ends an episode for one task alone counts as a rate."""
        return gamma if self.has_keyword_tasks else None

    def load_tasks(self, listed: TaskList, key: str) -> Tasks:
        """The tasks that the setting `key` lists."""
        if self.has_keyword_tasks:
            return load_keyword_tasks(listed, key)
        return load_tasks(listed, self.spec().feature_names, key)

    def episodes(self, time_limit: int, drawn: bool = False) -> Episodes:
        """With `drawn`, its environment is ready to `render`."""
        return Episodes(partial(self.build, time_limit=time_limit))

    def _once(self, name: str, find: Callable[[], T]) -> T:
        """What `find` gave the first time that this instance asked for `name`."""
        if not hasattr(self, "_found"):
            object.__setattr__(self, "_found", {})
        found: dict[str, T] = object.__getattribute__(self, "_found")
        if name not in found:
            found[name] = find()
        return found[name]

    def _find_spec(self) -> Spec:
        with self.build([0]) as env:
            return env.spec

    def fingerprint(self) -> list[list[float]] | None:
        """Sums [part, (value, size)] of fixed episodes, where a name may stand for many."""
        return None

    def module(self) -> str:
        """The module that defines the environment."""
        return type(self).__module__

    def stacked_frames(self) -> int:
        """How many frames an image holds along its first axis, of which a step renews one."""
        return 1

    def training_steps(self) -> float:
        """The longest episode in training."""
        return getattr(self, "time_limit", None) or math.inf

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

    def has_utility(self) -> bool:
        """Whether a policy is judged by its utility over drawn weights, for want of a score."""
        return False

    def front(self, gamma: float) -> Array | None:
        """The best discounted returns [point, feature] that can be had, where they are known."""
        return None

    def goals(self, weights: Array) -> Array:
        """What a goal-conditioned DQN is told [task, goal] of tasks [task, feature]."""
        return weights

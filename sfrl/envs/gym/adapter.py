"""Any Gymnasium environment as a batch that returns features."""

import importlib.util
import pkgutil
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, Literal, Self

import gymnasium
import numpy as np
from pydantic import Field, model_validator

from sfrl.core import spaces
from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_FEATURES, Count
from sfrl.core.state import Array, State
from sfrl.core.streams import generator
from sfrl.envs.base import BatchEnv, EnvSettings, Spec, Step
from sfrl.envs.gym.factory import Env, FactoryField
from sfrl.envs.gym.wrappers import own_time_limit, with_time_limit

UNLIMITED_EVALUATION_STEPS = 1000


class GymnasiumSettings(EnvSettings):
    kind: Literal["gymnasium"] = "gymnasium"
    id: str | None = None
    """Anything that `gymnasium.make` takes, `module:Id` too."""
    factory: FactoryField | None = None
    """In place of `id`: a function or class that makes an environment, or its `module:name`."""
    kwargs: dict[str, Any] = Field(default_factory=dict)
    features: str = "auto"
    """`reward`, `info`, `auto` (info["features"] if there is one) or `module:function`."""
    feature_names: tuple[str, ...] | None = None
    action_grid: int = Field(default=3, ge=2)
    """Values per dimension of a Box action space."""
    time_limit: Count | None = None
    """Steps per episode, in place of the environment's own limit."""

    @model_validator(mode="after")
    def _refuse_two_environments(self) -> Self:
        if self.id is not None and self.factory is not None:
            raise ValueError("id and factory each name an environment. Give only one of them.")
        return self

    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        return GymnasiumBatch(self, seeds, time_limit or self.time_limit)

    def module(self) -> str:
        with self.make(self.time_limit) as env:
            kind = type(env.unwrapped)
        return kind.__module__

    def evaluation_steps(self) -> int:
        with closing(self.make(self.time_limit)) as env:
            return own_time_limit(env) or UNLIMITED_EVALUATION_STEPS

    def make(self, time_limit: int | None, **extra: str) -> Env:
        if self.factory is not None:
            return with_time_limit(self.factory(**self.kwargs), time_limit)
        if self.id is None:
            raise SfrlError("name the environment, as in env.id=deep-sea-treasure-v0")
        try:
            with warnings.catch_warnings(action="ignore"):
                if ":" not in self.id and self.id not in gymnasium.registry:
                    _register_mo_gymnasium()
                # The checker takes a vector reward for a mistake.
                return gymnasium.make(
                    self.id, time_limit, disable_env_checker=True, **self.kwargs | extra
                )
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise SfrlError(
                f"cannot make env.id={self.id}: {error} (Your own environment is module:Id; "
                "MO-Gymnasium's need `pip install mo-gymnasium`.)"
            ) from error


def _register_mo_gymnasium() -> None:
    if importlib.util.find_spec("mo_gymnasium"):
        importlib.import_module("mo_gymnasium")


def _feature_source(source: str) -> Callable[..., Any]:
    """A function of (obs, action, next_obs, reward, info) that gives φ."""
    if source == "reward":
        return lambda obs, action, next_obs, reward, info: reward
    if source == "info":
        return lambda obs, action, next_obs, reward, info: info.get("features")
    if source == "auto":
        return lambda obs, action, next_obs, reward, info: info.get("features", reward)
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(source)
    except (ImportError, AttributeError, ValueError) as error:
        raise SfrlError(
            f"env.features={source} is not auto, reward, info or a module:function ({error})"
        ) from error
    return function


class GymnasiumBatch(BatchEnv):
    """Steps its copies in turn.

    Every episode has its own seed, so a copy's state is that seed and the actions since: `restore`
    plays them again, and nothing is pickled.
    """

    def __init__(
        self, settings: GymnasiumSettings, seeds: Sequence[int], time_limit: int | None
    ) -> None:
        self._settings, self._seeds, self._time_limit = settings, seeds, time_limit
        first = settings.make(time_limit)
        spaces.flat_bounds(first.observation_space)
        self._flatten = spaces.flattener(first.observation_space)
        self._actions = spaces.action_table(first.action_space, settings.action_grid)
        self._source = _feature_source(settings.features)
        self.spec = Spec.of_spaces(
            first.observation_space,
            first.action_space,
            settings.action_grid,
            self._feature_names(first),
        )

        self._envs = [settings.make(time_limit) for _ in seeds]
        self._episodes = np.full(len(seeds), -1)
        self._histories: list[list[int]] = [[] for _ in seeds]
        self._raw_obs: list[Any] = [None] * len(seeds)
        self._viewer: Env | None = None
        self._viewed = (-1, -1, 0)  # the viewer's copy, episode and step

    def reset(self) -> Array:
        self._episodes += 1
        return self._checked(np.stack([self._start(i) for i in range(len(self._envs))]))

    def step(self, actions: Array) -> Step:
        count, width = len(self._envs), len(self.spec.feature_names)
        final_obs = np.empty((count, self.spec.obs_size), np.float32)
        features = np.empty((count, width), np.float32)
        terminated, truncated = np.empty((2, count), bool)
        for i, action in enumerate(actions.tolist()):
            self._raw_obs[i], phi, terminated[i], truncated[i] = self._transition(
                self._envs[i], self._raw_obs[i], action
            )
            if len(phi) != width:
                raise SfrlError(
                    f"φ changed length from {width} to {len(phi)}. Return the same number of "
                    "features on every step, with zeros for those that do not apply."
                )
            features[i], final_obs[i] = phi, self._flatten(self._raw_obs[i])
            self._histories[i].append(action)
        if not np.isfinite(features).all():
            name = self.spec.feature_names[np.argwhere(~np.isfinite(features))[0, 1]]
            raise SfrlError(f"φ holds NaN or infinity in {name}. Return finite features.")
        obs = self._checked(final_obs).copy()
        for i in np.flatnonzero(terminated | truncated).tolist():
            self._episodes[i] += 1
            obs[i] = self._checked(self._start(i))
        return Step(obs, features, terminated, truncated, final_obs)

    def state(self) -> State:
        return {
            "episodes": self._episodes,
            "lengths": np.array([len(history) for history in self._histories]),
            "actions": np.array([a for history in self._histories for a in history], np.int32),
        }

    def restore(self, state: State) -> None:
        self._episodes = state["episodes"].copy()
        for i, history in enumerate(np.split(state["actions"], state["lengths"].cumsum()[:-1])):
            self._start(i)
            self._histories[i] = history.tolist()
            for action in self._histories[i]:
                self._raw_obs[i] = self._envs[i].step(self._actions[action])[0]

    def render(self, index: int, w: Array) -> Array:
        # Rendering is chosen when an environment is made, so a twin follows the copy.
        if self._viewer is None:
            if "rgb_array" not in self._envs[0].metadata.get("render_modes", ()):
                raise SfrlError(f"{self._settings.id} has no rgb_array render mode for a video")
            self._viewer = self._settings.make(self._time_limit, render_mode="rgb_array")
        history, episode = self._histories[index], int(self._episodes[index])
        played = self._viewed[2]
        if self._viewed[:2] != (index, episode):
            self._viewer.reset(seed=self._episode_seed(index))
            played = 0
        for action in history[played:]:
            self._viewer.step(self._actions[action])
        self._viewed = (index, episode, len(history))
        return np.asarray(self._viewer.render())

    def close(self) -> None:
        envs, self._envs = [*self._envs, *filter(None, [self._viewer])], []
        self._viewer = None
        for env in envs:
            env.close()

    def _episode_seed(self, index: int) -> int:
        random = generator(self._seeds[index], "episode", int(self._episodes[index]))
        return int(random.integers(2**31))

    def _start(self, index: int) -> Array:
        self._raw_obs[index], _ = self._envs[index].reset(seed=self._episode_seed(index))
        self._histories[index] = []
        return self._flatten(self._raw_obs[index])

    def _transition(self, env: Env, obs: Any, action: int) -> tuple[Any, Array, bool, bool]:
        next_obs, reward, terminated, truncated, info = env.step(self._actions[action])
        phi = self._source(obs, self._actions[action], next_obs, reward, info)
        if phi is None:
            raise SfrlError(
                f"env.features={self._settings.features} gave no φ. Return it on every step, "
                'as a vector reward, in info["features"] or from your function.'
            )
        return next_obs, np.asarray(phi, np.float32).ravel(), terminated, truncated

    def _feature_names(self, env: Env) -> tuple[str, ...]:
        """Take one step of a spare environment to see how long φ is."""
        with env:
            width = len(self._transition(env, env.reset(seed=0)[0], 0)[1])
        if not 1 <= width <= MAX_FEATURES:
            raise SfrlError(f"φ has {width:,} features, and must have 1 to {MAX_FEATURES:,}")
        names = self._settings.feature_names or tuple(f"feature_{i}" for i in range(width))
        if not len(names) == len(set(names)) == width or "name" in names:
            raise SfrlError(
                f"env.feature_names must be {width} different names, none of them `name`"
            )
        return names

    @staticmethod
    def _checked(obs: Array) -> Array:
        if not np.isfinite(obs).all():
            raise SfrlError("an observation holds NaN or infinity. Return finite observations.")
        return obs.astype(np.float32, copy=False)

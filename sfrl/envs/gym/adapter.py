"""The settings of any Gymnasium environment."""

import importlib.util
import warnings
from collections.abc import Sequence
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Literal, Self

import gymnasium
from pydantic import Field, model_validator

from sfrl.core.actions import ActionTable
from sfrl.core.errors import SfrlError, raised_by
from sfrl.core.settings import Count
from sfrl.core.spaces import Space
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.streams import generator
from sfrl.envs.base import EnvSettings, Episodes
from sfrl.envs.gym.batch import GymnasiumBatch, GymnasiumEpisodes
from sfrl.envs.gym.copies import Copies, Copy, Recipe
from sfrl.envs.gym.factory import Env, FactoryField
from sfrl.envs.gym.features import BUILT_IN
from sfrl.envs.gym.front import known_front
from sfrl.envs.gym.named_wrappers import NamedWrapper
from sfrl.envs.gym.repeatability import Habits, habits
from sfrl.envs.gym.survey import Survey, survey
from sfrl.envs.gym.wrappers import with_time_limit

UNLIMITED_EVALUATION_STEPS = 1000
ID_HINT = " (Your own environment is module:Id; MO-Gymnasium's need `pip install mo-gymnasium`.)"


class GymnasiumSettings(EnvSettings):
    kind: Literal["gymnasium"] = "gymnasium"
    id: str | None = None
    """Anything that `gymnasium.make` takes, `module:Id` too."""
    factory: FactoryField | None = None
    """In place of `id`: a function or class that makes an environment, or its `module:name`."""
    kwargs: dict[str, Any] = Field(default_factory=dict)
    wrappers: tuple[NamedWrapper, ...] = ()
    """Applied in this order, in training and in evaluation."""
    features: str = "auto"
    """`reward`, `info`, `auto` (info["features"] if there is one) or `module:function`.

    With `task` there are none: a task is keyword arguments, and is known only by its reward.
    """
    feature_names: tuple[str, ...] | None = None
    action_grid: int | None = Field(default=None, ge=2)
    """Values per dimension of a Box action space. By default 3, or 9 for each joint alone."""
    per_joint: bool | None = None
    """Whether each dimension of an action is chosen apart. By default, unless the grid is small."""
    time_limit: Count | None = None
    """Steps per episode, in place of the environment's own limit."""

    unrecorded: ClassVar = {"per_joint": False}
    _task: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _refuse_two_environments(self) -> Self:
        if self.id is not None and self.factory is not None:
            raise ValueError("id and factory each name an environment. Give only one of them.")
        return self

    @property
    def has_keyword_tasks(self) -> bool:
        return self.features == "task"

    def for_task(self, kwargs: dict[str, Any]) -> Self:
        """The environment that is made with these arguments too."""
        if kwargs == self._task:
            return self
        own = self.model_copy()
        own._task = kwargs
        return self._once(f"task {kwargs}", lambda: own)  # which remembers its own survey

    def copies(self) -> Copies:
        """To play single episodes on."""
        return Copies(self._recipe(self.time_limit), self._habits().repeatable)

    def trial_observations(self, steps: int = 1) -> list[Array]:
        """What fixed seeds and actions lead to, `steps` after each of several starts."""
        with closing(self.copies()) as copies:
            first = self.spec().action_table.random_numbers(generator(0, "trial"), steps)
            return [copies.run(Copy.play, {0: (seed, 0, first)})[0][0] for seed in range(16)]

    def build(
        self, seeds: Sequence[int], time_limit: int | None = None, drawn: bool = False
    ) -> GymnasiumBatch:
        recipe = self._recipe(time_limit or self.time_limit, drawn)
        return GymnasiumBatch(recipe, self.spec(), self._habits(), seeds)

    def episodes(self, time_limit: int, drawn: bool = False) -> Episodes:
        build = partial(self.build, time_limit=time_limit, drawn=drawn)
        return GymnasiumEpisodes(build, self._habits())

    def has_utility(self) -> bool:
        return len(self.spec().feature_names) > 1

    def front(self, gamma: float) -> Array | None:
        if self.features not in BUILT_IN:  # the front is of the environment's own features
            return None
        front = self._once(f"front {gamma}", lambda: known_front(partial(self.make, None), gamma))
        fits = front is not None and front.shape[1:] == (len(self.spec().feature_names),)
        return front if fits else None

    def fingerprint(self) -> list[list[float]] | None:
        found = self._habits() if self.factory else None
        return found.trial.fingerprint() if found and found.repeatable else None

    def module(self) -> str:
        return self._survey().module

    def stacked_frames(self) -> int:
        return self._survey().stacked_frames

    def training_steps(self) -> float:
        return self._survey().time_limit or super().training_steps()

    def evaluation_steps(self) -> int:
        return self._survey().time_limit or UNLIMITED_EVALUATION_STEPS

    def make(self, time_limit: int | None, drawn: bool = False) -> Env:
        """With `drawn`, its `render` returns a picture."""
        name = f"factory={self.factory}" if self.factory else f"id={self.id}"
        try:
            env = self.factory(**self._kwargs) if self.factory else self._make_by_id(drawn)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            if isinstance(error, TypeError) and not raised_by(error, ("gymnasium", "sfrl")):
                raise
            hint = "" if self.factory else ID_HINT
            raise SfrlError(f"cannot make env.{name}: {error}{hint}") from error
        if drawn and env.render_mode != "rgb_array":
            env.unwrapped.render_mode = "rgb_array"
        for wrapper in self.wrappers:
            env = wrapper.around(env)
        return with_time_limit(env, time_limit)

    def _make_by_id(self, drawn: bool) -> Env:
        if self.id is None:
            raise SfrlError("name the environment, as in env.id=deep-sea-treasure-v0")
        with warnings.catch_warnings(action="ignore"):
            if ":" not in self.id and self.id not in gymnasium.registry:
                _register_mo_gymnasium()
            # The checker takes a vector reward for a mistake.
            make = partial(gymnasium.make, self.id, disable_env_checker=True, **self._kwargs)
            if drawn:
                with suppress(TypeError, gymnasium.error.Error):  # it may take no render_mode
                    return make(render_mode="rgb_array")
            return make()

    @property
    def _kwargs(self) -> dict[str, Any]:
        if self.has_keyword_tasks and self._task is None:
            raise SfrlError(
                "list the training tasks as keyword arguments of the environment, as in "
                "'tasks.train=[{goal:[1,0]},{goal:[0,1]}]'"
            )
        # An environment may edit what it is given.
        return self.kwargs | deepcopy(self._task or {})

    def _find_spec(self) -> Spec:
        spec = self._survey().spec
        if self.has_keyword_tasks and len(spec.feature_names) > 1:
            raise SfrlError("with env.features=task, the environment's reward must be one number")
        return spec

    def _survey(self) -> Survey:
        make = partial(self.make, self.time_limit)
        return self._once(
            "survey", lambda: survey(make, self.features, self.feature_names, self._table)
        )

    def _habits(self) -> Habits:
        return self._once("habits", lambda: habits(self._recipe(self.time_limit), self._table))

    def _table(self, space: Space) -> ActionTable:
        return ActionTable(space, self.action_grid, self.per_joint)

    def _recipe(self, time_limit: int | None, drawn: bool = False) -> Recipe:
        make, found = partial(self.make, time_limit, drawn), self._survey()
        features = self.features, found.feature_keys, found.info_has_features
        return Recipe(make, found.spec.action_table, *features, self.id or "")


def _register_mo_gymnasium() -> None:
    if importlib.util.find_spec("mo_gymnasium"):
        importlib.import_module("mo_gymnasium")

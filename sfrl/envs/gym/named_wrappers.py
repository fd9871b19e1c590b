"""The wrappers that a config names."""

from typing import Any

import gymnasium
from pydantic import ConfigDict, model_validator

from sfrl.core.classes import load_class
from sfrl.core.errors import SfrlError, raised_by
from sfrl.core.settings import Settings
from sfrl.envs.gym.factory import Env


class NamedWrapper(Settings):
    """`{name: Class, keyword: value, ...}`, or the name alone."""

    model_config = ConfigDict(extra="allow")

    name: str
    """A class in `gymnasium.wrappers`, or `module:Class`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    def around(self, env: Env) -> Env:
        # A config has only lists, and Gymnasium takes a shape only as a tuple.
        keywords = {
            key: tuple(x) if isinstance(x, list) else x
            for key, x in (self.model_extra or {}).items()
        }
        name = self.name if ":" in self.name else f"gymnasium.wrappers:{self.name}"
        wrapper = load_class("env.wrappers", name, gymnasium.Wrapper)
        try:
            return wrapper(env, **keywords)
        except (gymnasium.error.Error, AssertionError, TypeError, ValueError) as error:
            if not raised_by(error, ("gymnasium", "sfrl")):
                raise
            raise SfrlError(f"env.wrappers: {self.name} cannot be applied: {error}") from error

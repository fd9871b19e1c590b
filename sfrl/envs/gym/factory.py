"""A function that makes an environment, and the name under which a run records it."""

import json
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any
from weakref import WeakValueDictionary

import gymnasium
from pydantic import PlainSerializer, PlainValidator

from sfrl.core.errors import SfrlError
from sfrl.core.settings import READING_SAVED

Env = gymnasium.Env[Any, Any]
_made: WeakValueDictionary[int, Env] = WeakValueDictionary()


class Factory:
    """Equal by name. A `saved` name is from a run folder, so may stand only for an Env class."""

    def __init__(
        self, name: str, function: Callable[..., Any] | None = None, saved: bool = False
    ) -> None:
        self.name, self.function, self.saved = name, function, saved

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factory) and self.name == other.name

    def __repr__(self) -> str:
        return self.name

    def __call__(self, **kwargs: Any) -> Env:
        env = (self.function or self._resolve())(**kwargs)
        if not isinstance(env, gymnasium.Env):
            raise SfrlError(
                f"env.factory={self.name} returned a {type(env).__module__}."
                f"{type(env).__name__}, and must return a gymnasium.Env"
            )
        if id(env.unwrapped) in _made:
            raise SfrlError(
                f"env.factory={self.name} returned the same environment twice. Many copies play "
                "side by side, so make a new one on every call, as `lambda: MyEnv()` does."
            )
        _made[id(env.unwrapped)] = env.unwrapped
        return env

    def _resolve(self) -> Callable[..., Any]:
        try:
            found, problem = pkgutil.resolve_name(self.name), "it cannot be called"
        except (ImportError, AttributeError, ValueError) as error:
            found, problem = None, str(error)
        if self.saved and not (isinstance(found, type) and issubclass(found, gymnasium.Env)):
            raise SfrlError(
                f"this run's environment was made by {self.name}, and a run folder may name only "
                "a gymnasium.Env class that can be imported. Pass the factory again: "
                "env.factory=module:name to evaluate.py, or env= in Python."
            )
        if not callable(found):
            raise SfrlError(f"env.factory={self.name} is not a module:name to call ({problem})")
        function: Callable[..., Any] = found
        return function


def _name_of(value: Any) -> str:
    """The same in every process. It can be imported only where it stands for `value` itself."""
    if isinstance(value, partial):
        show = partial(json.dumps, default=_name_of, skipkeys=True, ensure_ascii=False)
        keywords = [f"{key}={show(x)}" for key, x in sorted(value.keywords.items())]
        return f"partial({', '.join([_name_of(value.func), *map(show, value.args), *keywords])})"
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', None)}:{value.__qualname__}"
    return f"<{_name_of(type(value))} object>"


def _parse(value: Any) -> Factory:
    if isinstance(value, Factory):
        return value
    if isinstance(value, str):
        return Factory(value, saved=READING_SAVED.get())
    if not callable(value):
        raise ValueError("must be module:name, or a function that makes a new environment")
    return Factory(_name_of(value), value)


FactoryField = Annotated[
    Factory,
    PlainValidator(_parse),
    # In Python it stays whole, so that a config that is dumped and read again can still call it.
    PlainSerializer(lambda factory, info: factory.name if info.mode_is_json() else factory),
]

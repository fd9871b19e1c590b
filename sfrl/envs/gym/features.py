"""φ from what an environment's step returns."""

import difflib
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array

FeatureFunction = Callable[[Any, Any, Any, Any, dict[str, Any]], Any]
"""From (obs, action, next_obs, reward, info) to φ."""

BUILT_IN: dict[str, FeatureFunction] = {
    "reward": lambda obs, action, next_obs, reward, info: reward,
    "task": lambda obs, action, next_obs, reward, info: reward,
    "info": lambda obs, action, next_obs, reward, info: info.get("features"),
    "auto": lambda obs, action, next_obs, reward, info: info.get("features", reward),
}


def feature_function(source: str) -> FeatureFunction:
    if source in BUILT_IN:
        return BUILT_IN[source]
    try:
        function: FeatureFunction = pkgutil.resolve_name(source)
        inspect.signature(function).bind(*range(5))
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise SfrlError(
            f"env.features={source} is not auto, reward, info, task or a module:function of "
            f"(obs, action, next_obs, reward, info): {error}"
        ) from error
    return function


def copied(value: Any) -> Any:
    """`value` with arrays of its own, however deep they lie in dicts, lists and tuples."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(type(value), "_make", type(value))(map(copied, value))
    return value.clone() if hasattr(value, "clone") and hasattr(value, "numpy") else value


def as_vector(phi: Any, keys: tuple[Any, ...] | None, source: str) -> Array:
    """A new array [feature]. `keys` give the order where φ is a dict."""
    if phi is None:
        raise SfrlError(
            f"env.features={source} gave no φ. Return it on every step, "
            'as a vector reward, in info["features"] or from your function.'
        )
    if keys is not None:
        if not isinstance(phi, Mapping) or phi.keys() != set(keys):
            raise SfrlError(
                f"φ must have the keys {list(keys)}, and is {phi!r:.200}. Return the same keys "
                "on every step, with zeros for those that do not apply."
            )
        phi = [phi[key] for key in keys]
    try:
        return np.asarray(phi, np.float32).flatten()
    except (TypeError, ValueError):
        raise SfrlError(
            f"φ is {phi!r:.200}. Return a vector of numbers, or a dict of one number per feature."
        ) from None


def likely_key(info: dict[Any, Any]) -> Any:
    """The key of `info` that seems meant to hold φ, if any does."""
    named = [
        key
        for key in info
        if re.search("feat|^phi|φ|cumulant", str(key).lower())
        or difflib.get_close_matches(str(key).lower(), ["features"], cutoff=0.7)
    ]
    vectors = [
        key
        for key, value in info.items()
        if isinstance(value, list | tuple | dict | np.ndarray) and "mask" not in str(key)
    ]
    return next(iter(named + vectors), None)

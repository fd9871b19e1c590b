"""The best discounted returns that an environment says it can give."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import wrappers
from platformdirs import user_cache_path

from sfrl.core.state import Array
from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.generators import isolated
from sfrl.envs.gym.wrappers import layers

KEEP_THE_FRONT = (
    gymnasium.ObservationWrapper,
    wrappers.FrameStackObservation,
    wrappers.OrderEnforcing,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)


def known_front(make: Callable[[], Env], gamma: float) -> Array | None:
    """[point, feature] from MO-Gymnasium's `convex_coverage_set` or `pareto_front`."""
    with isolated(), closing(make()) as env:
        layer = next(x for x in layers(env) if _has_front(x) or not isinstance(x, KEEP_THE_FRONT))
        if hasattr(layer, "convex_coverage_set"):
            return _kept(layer, gamma, layer.convex_coverage_set)
        return (
            np.array(layer.pareto_front(gamma), float) if hasattr(layer, "pareto_front") else None
        )


def _has_front(layer: Env) -> bool:
    return hasattr(layer, "pareto_front") or hasattr(layer, "convex_coverage_set")


def _kept(env: Env, gamma: float, compute: Callable[[float], Array]) -> Array:
    """Minecart's takes long. Only MO-Gymnasium's are kept: a user's may depend on any file."""
    if not (env.spec and type(env).__module__.startswith("mo_gymnasium.")):
        return np.array(compute(gamma), float)
    arguments = sorted(env.spec.kwargs.items())
    files = [inspect.getfile(type(env)), *(x for _, x in arguments if isinstance(x, str | Path))]
    contents = [Path(file).read_bytes() for file in files if Path(file).is_file()]
    key = hashlib.sha256(repr((gamma, arguments, contents)).encode()).hexdigest()
    path = user_cache_path("sfrl") / "fronts" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):  # it may be absent, or half written
        return np.asarray(np.load(path))
    front = np.array(compute(gamma), float)
    with suppress(OSError):  # without a writable home, it is found anew each time
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, front)
    return front

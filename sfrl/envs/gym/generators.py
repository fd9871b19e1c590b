"""Random generators that `reset(seed=...)` does not reach."""

import random
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.wrappers import layers

SPACES_GENERATOR = np.random.default_rng(0)
"""Every copy's spaces sample from this one, so that there is only one to watch."""


class Source(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], Any]
    seed: Callable[[int], Any]
    mark: Callable[[Any], Any] = lambda state: state
    """From a state to a plain value that changes with every draw."""


def _legacy_source(owner: Any) -> Source:
    def mark(state: dict[str, Any]) -> Any:
        return state["has_gauss"], _generator_mark(state)

    return Source(lambda: owner.get_state(legacy=False), owner.set_state, owner.seed, mark)


def _generator_mark(state: dict[str, Any]) -> Any:
    words = [x.tobytes() if isinstance(x, np.ndarray) else x for x in state["state"].values()]
    return words, state.get("has_uint32"), state.get("buffer_pos")


def _source(value: Any) -> Source | None:
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator

        def put(state: Any) -> None:
            bits.state = state

        return Source(lambda: bits.state, put, lambda n: put(type(bits)(n).state), _generator_mark)
    if isinstance(value, np.random.RandomState):
        return _legacy_source(value)
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return Source(value.getstate, value.setstate, value.seed)
    if (torch := sys.modules.get("torch")) and type(value) is torch.Generator:
        return Source(value.get_state, value.set_state, value.manual_seed, _tensor_bytes)
    return None


def _tensor_bytes(state: Any) -> Any:
    return state.numpy().tobytes()


def _sources(values: Iterable[tuple[str, Any]]) -> dict[str, Source]:
    return {name: source for name, value in values if (source := _source(value))}


def _global_sources() -> dict[str, Source]:
    torch = sys.modules.get("torch")
    return {
        "numpy": _legacy_source(np.random),
        "random": Source(random.getstate, random.setstate, random.seed),
    } | _sources([("spaces", SPACES_GENERATOR), ("torch", torch and torch.default_generator)])


def own_sources(env: Env) -> dict[str, Source]:
    """The generators that one copy keeps beside `np_random`."""
    return _sources(
        (f"{depth}.{name}", value)
        for depth, layer in enumerate(layers(env))
        for name, value in vars(layer).items()
        if name != "_np_random"
    )


def seed_sources(sources: dict[str, Source], *position: int) -> None:
    for name, source in sources.items():
        source.seed(hash((zlib.crc32(name.encode()), *position)) % 2**32)


class SharedGenerators:
    """The generators that all copies can reach: the global ones, and their modules' and classes'.

    Seeding one costs as much as a fast environment's step, so it is seeded only once it has been
    seen in use.
    """

    def __init__(self, env: Env | None = None) -> None:
        kinds = [kind for layer in (layers(env) if env else ()) for kind in type(layer).__mro__]
        homes: list[Any] = [
            *kinds,
            *filter(None, (sys.modules.get(kind.__module__) for kind in kinds)),
        ]
        held = ((f"{h.__name__}.{name}", x) for h in homes for name, x in list(vars(h).items()))
        self._sources = _global_sources() | _sources(held)
        self.in_use: dict[str, Source] = {}

    def use_all(self) -> None:
        self.in_use = dict(self._sources)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Add the generators that the block draws from to `in_use`, and put them back after."""
        before = [source.get() for source in self._sources.values()]
        try:
            yield
        finally:
            for (name, source), state in zip(self._sources.items(), before, strict=True):
                if name in self.in_use or source.mark(source.get()) != source.mark(state):
                    source.put(state)
                    self.in_use[name] = source


@contextmanager
def isolated(env: Env | None = None) -> Iterator[None]:
    """The block draws the same numbers every time, and leaves the user's generators alone."""
    shared = SharedGenerators(env)
    shared.use_all()
    with shared.watched():
        seed_sources(shared.in_use)
        yield

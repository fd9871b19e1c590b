"""Random generators that `reset(seed=...)` does not reach."""

import ctypes
import operator
import pickle
import random
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sfrl.envs.gym.factory import Env
from sfrl.envs.gym.wrappers import layers

SPACES_GENERATOR = np.random.default_rng(0)
"""Every copy's spaces sample from this one, so that there is only one to watch."""
MT19937_BYTES = 625 * 4  # its words and its place among them


class Source(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], Any]
    seed: Callable[[int], Any]
    draw: Callable[[], Any]
    same: Callable[[Any, Any], bool] = operator.eq
    """Compares two states."""


def _same_numpy_state(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if ours is theirs:
        return True
    if ours["bit_generator"] == "PCG64":  # its state is plain numbers, which compare quickly
        return ours == theirs
    return pickle.dumps(ours) == pickle.dumps(theirs)


class _GlobalNumpyState:
    """`get_state` takes 40 µs, so it is called only when the generator's memory has changed."""

    def __init__(self) -> None:
        self._memory, self._state = b"", dict[str, Any]()

    def __call__(self) -> dict[str, Any]:
        bits: Any = np.random.get_bit_generator()  # type: ignore[attr-defined]
        is_default = type(bits) is np.random.MT19937
        memory = ctypes.string_at(bits.ctypes.state_address, MT19937_BYTES) if is_default else b""
        # A spare normal number is kept elsewhere, and is drawn without a trace in that memory.
        if not memory or memory != self._memory or self._state["has_gauss"]:
            self._memory, self._state = memory, dict(np.random.get_state(legacy=False))  # noqa: NPY002
        return self._state


_global_numpy_state = _GlobalNumpyState()


def _legacy_source(owner: Any, get: Callable[[], Any]) -> Source:
    return Source(get, owner.set_state, owner.seed, owner.random, _same_numpy_state)


def _python_source(owner: Any) -> Source:
    return Source(owner.getstate, owner.setstate, owner.seed, owner.random)


def _source(value: Any) -> Source | None:
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator
        put = partial(setattr, bits, "state")
        return Source(
            lambda: bits.state,
            put,
            lambda n: put(type(bits)(n).state),
            value.random,
            _same_numpy_state,
        )
    if isinstance(value, np.random.RandomState):
        return _legacy_source(value, partial(value.get_state, legacy=False))
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return _python_source(value)
    if (torch := sys.modules.get("torch")) and type(value) is torch.Generator:
        draw = partial(torch.rand, (), generator=value, device=value.device, dtype=torch.float64)
        return Source(value.get_state, value.set_state, value.manual_seed, draw, _same_tensor)
    return None


def _same_tensor(ours: Any, theirs: Any) -> bool:
    return bool(ours.numpy().tobytes() == theirs.numpy().tobytes())


def _sources(values: Iterable[tuple[str, Any]]) -> dict[str, Source]:
    return {name: source for name, value in values if (source := _source(value))}


def _global_sources() -> dict[str, Source]:
    torch = sys.modules.get("torch")
    others = [("spaces", SPACES_GENERATOR), ("torch", torch and torch.default_generator)]
    numpy = _legacy_source(np.random, _global_numpy_state)
    return {"numpy": numpy, "random": _python_source(random)} | _sources(others)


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


def were_drawn_from(sources: dict[str, Source], *position: int) -> bool:
    """Since `seed_sources` was given the same arguments."""
    following = [source.draw() for source in sources.values()]
    seed_sources(sources, *position)
    return following != [source.draw() for source in sources.values()]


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
                if name in self.in_use or not source.same(source.get(), state):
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

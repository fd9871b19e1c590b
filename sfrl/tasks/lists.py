"""Tasks as users write them, and as named weight vectors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_TASKS
from sfrl.core.state import Array

MAX_WEIGHT = 1e30  # the networks work in float32
KEYWORDS_HINT = " Tasks that are keyword arguments need experiment=gymnasium_rewards."


@dataclass(frozen=True)
class Tasks:
    names: list[str]
    weights: Array  # [task, feature]
    kwargs: list[dict[str, Any]] | None = None
    """Each task's arguments of the environment, where that pays the reward as its only feature."""

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Tasks") -> "Tasks":
        weights = np.concatenate([self.weights, other.weights])
        kwargs = None if self.kwargs is None else self.kwargs + (other.kwargs or [])
        return Tasks(self.names + other.names, weights, kwargs)

    def select(self, indices: Sequence[int] | Array) -> "Tasks":
        kwargs = self.kwargs and [self.kwargs[i] for i in indices]
        return Tasks([self.names[i] for i in indices], self.weights[np.array(indices, int)], kwargs)

    def find(self, others: "Tasks") -> Array:
        """For each of `others`, the first task here that is the same, or -1."""
        first = {key: i for i, key in reversed(list(enumerate(self._keys())))}
        return np.array([first.get(key, -1) for key in others._keys()], int)

    def _keys(self) -> list[Hashable]:
        return list(map(_key, self.weights) if self.kwargs is None else map(_frozen, self.kwargs))

    def without(self, others: "Tasks") -> "Tasks":
        return self.select(np.flatnonzero(others.find(self) < 0))

    def entries(self, features: Sequence[str]) -> list[Any]:
        """The shortest entries that `parse_tasks` turns back into these tasks."""
        if self.kwargs is not None:
            return [{"name": x, "kwargs": y} for x, y in zip(self.names, self.kwargs, strict=True)]
        entries: list[Any] = []
        for name, w in zip(self.names, self.weights, strict=True):
            if name != describe(w, features):
                entries.append({"name": name, "w": w.tolist()})
            else:
                one_hot = np.count_nonzero(w) == 1 and w.sum() == 1
                entries.append(name if one_hot else w.tolist())
        return entries


def distinct(lists: Iterable[Tasks]) -> Tasks:
    """The tasks of all the lists, each once."""
    everything = reduce(add, lists)
    return everything.select(np.unique(everything.find(everything)))


def _key(w: Array) -> bytes:
    return np.asarray(w + 0.0, float).tobytes()  # adding 0.0 turns -0.0 into 0.0


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def printable(name: Any) -> str:
    """A user's name for a task, on one line."""
    text = "" if name is None else " ".join(str(name).split())
    return "".join(c if c.isprintable() or c == "\u200d" else "\ufffd" for c in text)


def describe(w: Array, features: Sequence[str]) -> str:
    """A name for a task that was given none."""
    used = np.flatnonzero(w).tolist()
    if not used:
        return "w = 0"
    if len(used) > 3:
        return "[" + ", ".join([f"{x:.3g}" for x in w[:12]] + ["…"] * (len(w) > 12)) + "]"
    terms = [
        ("− " if w[i] < 0 else "+ ") + f"{abs(w[i]):.3g} " * bool(abs(w[i]) != 1) + features[i]
        for i in used
    ]
    return " ".join(terms).removeprefix("+ ")


def refuse_too_many(entries: Sequence[Any], key: str) -> None:
    if len(entries) > MAX_TASKS:
        raise SfrlError(f"{key} lists {len(entries):,} tasks, over the limit of {MAX_TASKS:,}")


def parse_tasks(entries: Sequence[Any], features: Sequence[str], key: str) -> Tasks:
    """Each entry is a feature's name, a weight vector, {feature: weight} or {name, w}."""
    refuse_too_many(entries, key)
    parsed = [parse_task(entry, features, f"{key}[{i}]") for i, entry in enumerate(entries)]
    weights = np.array([w for _, w in parsed]).reshape(len(parsed), len(features))
    return Tasks([name for name, _ in parsed], weights)


def parse_task(entry: Any, features: Sequence[str], where: str) -> tuple[str, Array]:
    """A task's name and weights [feature]. Errors start with `where`."""
    name = ""
    if isinstance(entry, Mapping):
        entry = dict(entry)
        if "name" in features and "name" in entry and not {"w", "weights"} & set(entry):
            raise SfrlError(f"{where}: `name` is a feature too. Put the weights under `w`.")
        name = printable(entry.pop("name", None))
        # Beside a number, `w` is a feature that happens to have that name.
        if set(entry) in ({"w"}, {"weights"}) and not any(map(_is_number, entry.values())):
            (entry,) = entry.values()
    w = _weights({entry: 1} if isinstance(entry, str) else entry, features, where)
    return name or describe(w, features), w


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _weights(entry: Any, features: Sequence[str], where: str) -> Array:
    if isinstance(entry, Mapping) and entry:
        if unknown := [name for name in entry if name not in features]:
            known = ", ".join([*features[:20], *["…"] * (len(features) > 20)])
            raise SfrlError(
                f"{where}: no feature is called {unknown[0]!r}. They are {known}."
                + KEYWORDS_HINT * (len(features) == 1)
            )
        w = np.zeros(len(features))
        w[[features.index(name) for name in entry]] = _numbers(list(entry.values()), where)
        return w
    if not isinstance(entry, Sequence | np.ndarray):
        raise SfrlError(
            f"{where} is {entry!r}, but a task is a feature's name or a list of weights. "
            "A list of one task has two pairs of brackets: [[1,0,...]]."
        )
    if len(entry) != len(features):
        raise SfrlError(
            f"{where} has length {len(entry)}, but needs one weight for each of the "
            f"{len(features)} features"
        )
    return _numbers(entry, where)


def _numbers(values: Sequence[Any] | Array, where: str) -> Array:
    for value in values:
        if not _is_number(value):
            raise SfrlError(f"{where} holds {value!r}, which is not a number")
        if not -MAX_WEIGHT < value < MAX_WEIGHT:
            raise SfrlError(f"{where} holds {value}: weights must be finite, not NaN or huge")
    return np.array(values, float)

"""Gymnasium spaces as the JSON that a run records."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sfrl.core.spaces import Space


def to_json(space: Space) -> dict[str, Any]:
    """Plain values that `from_json` turns back into a supported space."""

    def compact(values: Any) -> Any:
        array = np.asarray(values)
        return (array.flat[0] if array.size and (array == array.flat[0]).all() else array).tolist()

    if isinstance(space, spaces.Dict):
        return {"dict": [[key, to_json(member)] for key, member in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"tuple": [to_json(member) for member in space]}
    if isinstance(space, spaces.Box):
        bounds = {"low": compact(space.low), "high": compact(space.high)}
        return {"box": list(space.shape), "dtype": str(space.dtype), **bounds}
    if isinstance(space, spaces.Discrete):
        return {"discrete": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        ranges = {"multi_discrete": space.nvec.tolist(), "start": space.start.tolist()}
        return ranges | {"dtype": str(space.dtype)}
    assert isinstance(space, spaces.MultiBinary)
    return {"multi_binary": list(space.shape)}


def from_json(record: dict[str, Any]) -> Space:
    if "dict" in record:
        return spaces.Dict([(key, from_json(member)) for key, member in record["dict"]])
    if "tuple" in record:
        return spaces.Tuple(map(from_json, record["tuple"]))
    if "box" in record:
        low, high = (np.full(record["box"], record[k], record["dtype"]) for k in ("low", "high"))
        return spaces.Box(low, high, dtype=record["dtype"])
    if "discrete" in record:
        return spaces.Discrete(record["discrete"], start=record["start"])
    if "multi_discrete" in record:
        sizes = record["multi_discrete"]
        return spaces.MultiDiscrete(sizes, record["dtype"], start=record["start"])
    return spaces.MultiBinary(record["multi_binary"])

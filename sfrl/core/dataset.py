"""Transitions that were collected elsewhere."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.precision import refuse_hidden_variation
from sfrl.core.state import Array

REQUIRED = ("obs", "action", "next_obs", "features", "terminated")
OPTIONAL = ("truncated", "probability")


class Dataset:
    """Checked arrays [transition, ...] by name, with flat observations."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        if missing := [name for name in REQUIRED if name not in arrays]:
            raise SfrlError(
                f"the dataset has no array called {missing[0]!r}. It holds {', '.join(arrays)}, "
                f"and needs {', '.join(REQUIRED)}."
            )
        if unknown := [name for name in arrays if name not in REQUIRED + OPTIONAL]:
            raise SfrlError(
                f"the dataset's array {unknown[0]!r} is none of {', '.join(REQUIRED + OPTIONAL)}. "
                "Rename it, or leave it out."
            )
        own = {name: _numbers(name, arrays[name]) for name in sorted(arrays)}
        count, self.obs_shape = len(own["obs"]), own["obs"].shape[1:] or (1,)
        for name, array in own.items():
            if len(array) != count:
                raise SfrlError(f"the dataset has {count:,} obs, but {len(array):,} {name}")
        self.arrays = {name: _column(name, x.reshape(count, -1)) for name, x in own.items()}
        if own["obs"].shape != own["next_obs"].shape:
            shapes = " and ".join(str(list(own[name].shape)) for name in ("obs", "next_obs"))
            raise SfrlError(f"the dataset's obs and next_obs have the shapes {shapes}")
        refuse_hidden_variation(np.asarray(arrays["obs"]).reshape(count, -1), "the dataset's")

    @classmethod
    def read(cls, path: str) -> Self:
        try:
            with Path(path).expanduser().open("rb") as file:
                arrays = dict(np.lib.npyio.NpzFile(file))
        except (OSError, ValueError, BadZipFile, zlib.error) as error:
            raise SfrlError(f"cannot read {path} as an .npz of named arrays: {error}") from error
        return cls(arrays)

    def __len__(self) -> int:
        return len(self.arrays["obs"])

    def __repr__(self) -> str:
        return "arrays"

    def checksum(self) -> str:
        total = 0
        for name, array in self.arrays.items():
            total = zlib.crc32(array.data, zlib.crc32(name.encode(), total))
        return f"crc32-{total:08x}"

    def as_played(self, envs: int, gamma: float, tasks: int) -> dict[str, Array]:
        """Replay's columns [time, 1, env, ...]: each of `envs` copies gets one stretch of the rows.

        A row continues the one before it only if it starts where that one led, so rows may come in
        any order. The last stretch is filled up with the first rows again.
        """
        own, count = self.arrays, len(self)
        ended = own["terminated"] | own.get("truncated", False)
        follows = np.append(False, ~ended[:-1] & (own["obs"][1:] == own["next_obs"][:-1]).all(1))
        columns = {name: own[name] for name in ("obs", "action", "next_obs", "features")} | {
            "discount": np.float32(gamma) * ~own["terminated"],
            "follows": follows,
            "probability": own.get("probability", np.ones(count, np.float32)),
            "task": np.arange(count) % tasks,
        }
        rows = np.arange(count + -count % envs).reshape(envs, 1, -1).T % count
        return {name: column[rows] for name, column in columns.items()}


def _numbers(name: str, values: Any) -> Array:
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(values).astype(np.float32, order="C", casting="same_kind")
    except (TypeError, ValueError, RuntimeError) as error:
        raise SfrlError(f"the dataset's {name} is not an array of numbers: {error}") from None
    if not array.ndim or not array.size:
        raise SfrlError(f"the dataset's {name} must have a row for each transition")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise SfrlError(f"the dataset's {name} holds NaN or infinity in row {row}")
    return array


def _column(name: str, array: Array) -> Array:
    """From [transition, values] to the column's own shape and type."""
    if name in ("obs", "next_obs", "features"):
        return array
    if name == "action":
        valid, meaning, dtype = (array >= 0) & (array % 1 == 0), "whole number from 0", "int64"
    elif name == "probability":
        valid, meaning, dtype = (array > 0) & (array <= 1), "number in (0, 1]", "float32"
    else:
        valid, meaning, dtype = np.isin(array, (0, 1)), "true or false", "bool"
    if array.shape[1] > 1 or not valid.all():
        raise SfrlError(f"the dataset's {name} must hold one {meaning} for each transition")
    return array[:, 0].astype(dtype)

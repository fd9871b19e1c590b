"""Tabular, radial and tile bases. Nothing here needs Numba, so a saved policy loads without it."""

import math
from typing import NamedTuple

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.envs.four_room.floor_plan import COORDINATES, OBJECTS, SPEC
from sfrl.linear.settings import BasisSettings, TransferSettings

DEFAULT_SIZE = 10
MAX_LENGTH = 1_000_000
RADIAL_CUTOFF = 1e-3  # smaller activations count as 0, which lets GPI skip them


class Basis(NamedTuple):
    """A grid over the observation's first coordinates, and what else makes up x.

    In order: the grid, a gated copy of it, the observation's other values, and a constant 1.
    """

    low: Array  # [coordinate]
    high: Array  # [coordinate]
    size: int  # cells or centres along a coordinate
    width: float  # of the Gaussians; 0 for tiles
    tilings: int
    grid: int  # how much of x the grid fills
    gates: Array  # [grid] the observed value that multiplies each copy; empty for no copy
    length: int  # of x, which has the constant only if there is room for it


def identity_basis(length: int) -> Basis:
    """x is the observation itself."""
    return Basis(np.empty(0), np.empty(0), 0, 0.0, 0, 0, np.empty(0, int), length)


def grid_basis(settings: BasisSettings, low: Array, high: Array) -> Basis:
    """x is a grid over observations that lie between low and high [obs]."""
    low, high = np.array(low, float), np.array(high, float)
    if not np.all(np.isfinite(low) & np.isfinite(high) & (low < high)):
        raise SfrlError(
            f"A {settings.kind} basis needs a finite range for each observed value, but the "
            f"bounds are {low.tolist()} to {high.tolist()}. Bound the observation space."
        )
    size = settings.size or DEFAULT_SIZE
    tilings = settings.grids
    # Offset grids need one more tile along each coordinate to cover the range.
    grid = tilings * (size + (tilings > 1)) ** len(low)
    if grid > MAX_LENGTH:
        raise SfrlError(
            f"A {settings.kind} basis of size {size} over {len(low)} observed values has more "
            f"than {MAX_LENGTH:,} features. Lower agent.basis.size or, for one-hot observations, "
            "use agent.basis.kind=tabular with agent.basis.size=null."
        )
    width = settings.spread
    return Basis(low, high, size, width, tilings, grid, np.empty(0, int), grid)


def room_basis(agent: TransferSettings) -> Basis:
    """A grid over the four-room floor, the inventory bits and a constant."""
    basis = grid_basis(agent.basis, SPEC.obs_low[:COORDINATES], SPEC.obs_high[:COORDINATES])
    if agent.local_inventory:
        side = math.isqrt(basis.grid // basis.tilings)
        centres = (np.indices((side, side)).reshape(COORDINATES, -1).T + 0.5) / side
        nearest = np.linalg.norm(centres[:, None] - OBJECTS, axis=2).argmin(axis=1)
        basis = basis._replace(gates=np.tile(COORDINATES + nearest, basis.tilings))
    return basis._replace(length=basis.grid + len(basis.gates) + len(OBJECTS) + 1)


def write_features(basis: Basis, obs: Array, x: Array) -> None:
    """Write x [basis] for obs [obs]. The training loops compile this same function.

    Uncompiled, a radial basis also takes a trailing batch axis on both.
    """
    coordinates = len(basis.low)
    if basis.width > 0:
        # A Gaussian is a product over coordinates, so the grid grows one coordinate at a time.
        x[0], filled = 1.0, 1
        for axis in range(coordinates - 1, -1, -1):
            place = (obs[axis] - basis.low[axis]) / (basis.high[axis] - basis.low[axis])
            for centre in range(basis.size - 1, -1, -1):
                distance = (place - (centre + 0.5) / basis.size) / basis.width
                factor = np.exp(-0.5 * distance * distance)
                row = x[centre * filled :]
                for i in range(filled):
                    activation = factor * x[i]
                    row[i] = activation * (activation >= RADIAL_CUTOFF)
            filled *= basis.size
    else:
        x[: basis.grid].fill(0.0)
        tiles = basis.size + (basis.tilings > 1)
        for tiling in range(basis.tilings):
            index = tiling
            for axis in range(coordinates):
                place = (obs[axis] - basis.low[axis]) / (basis.high[axis] - basis.low[axis])
                # Shifts of 1, 3, 5, ... keep the grids from lining up along the diagonal.
                shift = tiling * (2 * axis + 1) % basis.tilings / basis.tilings
                index = index * tiles + min(max(int(place * basis.size + shift), 0), tiles - 1)
            x[index] = 1.0
    gated, rest = x[basis.grid :], x[basis.grid + len(basis.gates) :]
    for i in range(len(basis.gates)):
        gated[i] = x[i] * obs[basis.gates[i]]
    for i in range(len(rest)):
        rest[i] = obs[coordinates + i] if coordinates + i < len(obs) else 1.0


def features_of(basis: Basis, obs: Array) -> Array:
    """x [batch, basis] for obs [batch, obs], without compiling."""
    obs, x = np.asarray(obs, float), np.empty((len(obs), basis.length))
    together = basis.width > 0 and len(obs) > 1  # one observation is quicker as scalars
    for own_obs, own_x in [(obs.T, x.T)] if together else zip(obs, x, strict=True):
        write_features(basis, own_obs, own_x)
    return x

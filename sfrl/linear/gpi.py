"""Fast GPI over a library of linear ψ.

GPI needs ψ·w for every head on every step. Multiplying w into the weights beforehand leaves a table
of single floats, from which a step adds up only the rows where x is not 0.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array
from sfrl.linear.kernel import kernel
from sfrl.linear.values import add_scaled

LANES = 16  # floats in the widest vector instruction; rows are padded to whole vectors


class ValueTable(NamedTuple):
    """A library's Q-weights for one w, and room to work with them."""

    weights: Array  # [basis, head × action + padding]
    values: Array  # [head × action + padding]
    value_bits: Array  # the same memory, as integers
    column: Array  # [basis]
    rows: Array  # [basis]


def build_table(thetas: Array, w: Array) -> ValueTable:
    """The table for thetas [head, feature, action, basis] and w [feature]."""
    heads, _, actions, length = thetas.shape
    # An odd number of vectors spreads a column over the cache's sets.
    width = (math.ceil(heads * actions / LANES) | 1) * LANES
    memory = np.zeros((length + 1) * width + LANES, np.float32)
    aligned = -memory.ctypes.data // memory.itemsize % LANES
    rows = memory[aligned : aligned - LANES].reshape(length + 1, width)
    weights, values = rows[:-1], rows[-1]
    table = ValueTable(
        weights, values, values.view(np.int32), np.empty(length), np.empty(length, "u4")
    )
    project_all(table, thetas, w)
    return table


@kernel
def project(table: ValueTable, thetas: Array, w: Array, head: int, first: int, last: int) -> None:
    """Renew one head's columns, for the actions from `first` to before `last`."""
    for action in range(first, last):
        table.column.fill(0.0)
        for k in range(len(w)):
            add_scaled(table.column, w[k], thetas[head, k, action])
        into = table.weights[:, head * thetas.shape[2] + action]
        for i in range(len(into)):
            into[i] = table.column[i]


@kernel
def project_all(table: ValueTable, thetas: Array, w: Array) -> None:
    for head in range(len(thetas)):
        project(table, thetas, w, head, 0, thetas.shape[2])


@partial(kernel, fastmath={"contract"})
def best_column(table: ValueTable, x: Array, columns: int) -> int:
    """Where, among the first `columns`, Q(x) is highest. Ties go to the last: the newest head."""
    weights, values, rows = table.weights, table.values, table.rows
    active = 0
    for i in range(len(x)):
        rows[active] = i
        active += x[i] != 0

    values.fill(0.0)
    for r in range(active % 4):
        add_scaled(values, np.float32(x[rows[r]]), weights[rows[r]])
    for r in range(active % 4, active, 4):  # four rows to a pass spares loads and stores
        i, j, k, m = rows[r], rows[r + 1], rows[r + 2], rows[r + 3]
        a, b, c, d = np.float32(x[i]), np.float32(x[j]), np.float32(x[k]), np.float32(x[m])
        for n in range(len(values)):
            values[n] += (
                a * weights[i, n] + b * weights[j, n] + c * weights[k, n] + d * weights[m, n]
            )

    # A maximum of integers vectorises where an argmax of floats does not. Flipping the low bits of
    # the negative ones puts floats in their integers' order, and the column rides below them.
    best = -(2**63)
    for n in range(columns):
        bits = int(np.int64(table.value_bits[n]))
        best = max(best, (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | n)
    return best & 0xFFFFFFFF

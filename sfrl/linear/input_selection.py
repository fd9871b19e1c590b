"""Finds the few inputs that rewards depend on, by orthogonal matching pursuit across tasks.

A φ̃ that is fitted to every input is never quite 0 where nothing happens. The agent can repeat such
a step for ever, so the smallest error there outbids the real rewards. Leaving an input out makes
its error exactly 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array
from sfrl.linear.bases import Basis
from sfrl.linear.feature_model import input_count, write_inputs
from sfrl.linear.kernel import kernel
from sfrl.linear.values import add_scaled, encode

# A sample is a row: obs, next obs, and then these.
TERMINATED, REWARD, TASK = -3, -2, -1
NEGLIGIBLE = 1e-9  # of the rewards' sum of squares: an input that explains less is left out
MAX_INPUTS = 64

join_inputs = kernel(write_inputs)


class Selection(NamedTuple):
    inputs: Array  # [used] places in u
    values: Array  # [sample, used]


@kernel
def write_sample(basis: Basis, sample: Array, scratch: Sequence[Array]) -> None:
    """Write a sample's x, x′ and u to `scratch`."""
    x, next_x, u = scratch
    obs_size = len(sample[:TERMINATED]) // 2
    encode(basis, sample[:obs_size], x)
    encode(basis, sample[obs_size:TERMINATED], next_x)
    join_inputs(x, next_x, sample[TERMINATED] != 0, u)


@kernel
def add_squares(basis: Basis, samples: Array, sums: Array, scratch: Sequence[Array]) -> None:
    """Add each sample's u² to its task's row of sums [task, input]."""
    u = scratch[2]
    for index in range(len(samples)):
        write_sample(basis, samples[index], scratch)
        row = sums[int(samples[index, TASK])]
        for i in range(len(u)):
            row[i] += u[i] * u[i]


@kernel
def add_products(
    basis: Basis, samples: Array, errors: Array, sums: Array, scratch: Sequence[Array]
) -> None:
    """Add each sample's u times its error [sample] to its task's row of sums [task, input]."""
    for index in range(len(samples)):
        if errors[index] != 0:
            write_sample(basis, samples[index], scratch)
            add_scaled(sums[int(samples[index, TASK])], errors[index], scratch[2])


@kernel
def write_column(
    basis: Basis, samples: Array, place: int, column: Array, scratch: Sequence[Array]
) -> None:
    """Write one input of every sample to column [sample]."""
    for index in range(len(samples)):
        write_sample(basis, samples[index], scratch)
        column[index] = scratch[2][place]


def select_inputs(basis: Basis, samples: Array) -> Selection:
    """Add the input that explains most of every task's remaining error, until none is left."""
    scratch = (*np.empty((2, basis.length)), np.empty(input_count(basis.length)))
    rewards, tasks = samples[:, REWARD].astype(float), samples[:, TASK].astype(int)
    squares = np.zeros((tasks.max() + 1, input_count(basis.length)))
    add_squares(basis, samples, squares, scratch)
    negligible = NEGLIGIBLE * rewards @ rewards

    inputs: list[int] = []
    values, slopes, errors = np.empty((len(samples), 0)), np.empty((len(squares), 0)), rewards
    while len(inputs) < MAX_INPUTS:
        products, column = np.zeros_like(squares), np.empty(len(samples))
        add_products(basis, samples, errors, products, scratch)
        gains = (products**2 / np.where(squares > 0, squares, 1)).sum(axis=0)
        if gains.max() <= negligible:
            break
        inputs.append(int(gains.argmax()))
        write_column(basis, samples, inputs[-1], column, scratch)
        values = np.column_stack([values, column])
        slopes = _slopes(values, rewards, tasks)
        errors = rewards - np.einsum("si,si->s", values, slopes[tasks])

    # An early choice can be a stand-in that later ones have made needless.
    needed = (slopes**2 * squares[:, inputs]).sum(axis=0) > negligible
    return Selection(np.array(inputs, int)[needed], values[:, needed])


def _slopes(values: Array, rewards: Array, tasks: Array) -> Array:
    """[task, used] each task's least-squares fit of rewards [sample] to values [sample, used]."""
    active = values.any(axis=1)
    rows = (active & (tasks == task) for task in range(tasks.max() + 1))
    return np.array([np.linalg.lstsq(values[own], rewards[own], rcond=None)[0] for own in rows])

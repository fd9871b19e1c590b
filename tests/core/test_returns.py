import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from sfrl.core.estimators import ReturnSettings
from sfrl.core.returns import advantages, multi_step_returns


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


@pytest.mark.parametrize(
    ("discount", "trace", "expected"),
    [
        ((0.5, 0.5, 0.5), (0, 0), 1 + 0.5 * 10),
        ((0.5, 0.5, 0.5), (1, 1), 1 + 0.5 * 2 + 0.25 * 3 + 0.125 * 30),
        ((0.5, 0.5, 0.5), (1, 0), 1 + 0.5 * 2 + 0.25 * 20),
        ((0.5, 0.0, 0.5), (1, 1), 1 + 0.5 * 2),
        ((0.5, 0.5, 0.5), (0.5, 0), 0.5 * 6 + 0.5 * 7),
    ],
    ids=["one step", "three steps", "time limit", "termination", "lambda"],
)
def test_returns_worked_by_hand(discount, trace, expected):
    v = tensor(10, 20, 30)
    returns = multi_step_returns(tensor(1, 2, 3), tensor(*discount), v, tensor(*trace), v[:-1])
    assert returns[0] == expected


@given(st.integers(0, 999), st.integers(1, 8), st.floats(0, 1), st.floats(0, 1))
def test_advantages_are_discounted_sums_of_td_errors(seed, steps, gamma, lam):
    random = np.random.default_rng(seed)
    phi, v = random.normal(size=(steps, 3)), random.normal(size=(steps + 1, 3))
    delta = phi + gamma * v[1:] - v[:-1]
    expected = [sum((gamma * lam) ** k * d for k, d in enumerate(delta[t:])) for t in range(steps)]
    inputs = phi, np.full((steps, 1), gamma), v[:-1], v[1:], np.full((steps - 1, 1), lam)
    np.testing.assert_allclose(advantages(*map(torch.tensor, inputs)), expected, atol=1e-10)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "lambda", "n": 3, "lam": 1.5},
        {"name": "lambda", "n": 3, "lam": float("nan")},
        {"name": "lambda", "n": 3},
        {"name": "n_step", "n": 3, "lam": 0.5},
        {"name": "one_step", "n": 3},
        {"name": "sarsa"},
    ],
)
def test_settings_out_of_range_or_without_effect_are_refused(settings):
    with pytest.raises(ValidationError):
        ReturnSettings(**settings)

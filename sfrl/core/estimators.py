"""The coefficients that each `returns=` estimator gives to the return recursion."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Self

from pydantic import Field, model_validator

from sfrl.core.settings import Fraction, Settings

if TYPE_CHECKING:
    from torch import Tensor


class Estimator(NamedTuple):
    """c = λ · correction(π(a|s), μ(a|s)), and b is q or v."""

    has_lam: bool = True
    subtracts_q: bool = False
    correction: Callable[[Tensor, Tensor], Tensor] | None = None
    needs_greedy_target: bool = False
    fades_in: bool = False
    """Whether it starts as `lambda`, and becomes itself over most of the schedule."""

    @property
    def reads_last_value_only(self) -> bool:
        """With c = 1 and b = v, the values inside a window cancel."""
        return not (self.has_lam or self.subtracts_q or self.correction)

    @property
    def reads_behaviour(self) -> bool:
        """Whether the correction depends on μ."""
        import torch

        pi, mu = torch.full((2,), 0.5), torch.tensor([0.25, 1])
        return self.correction is not None and len(self.correction(pi, mu).unique()) > 1


ESTIMATORS = {
    "one_step": Estimator(has_lam=False),
    "n_step": Estimator(has_lam=False),
    "lambda": Estimator(),
    "gae": Estimator(),  # v_t + Σ (γλ)^l δ_{t+l} is the λ-return
    "q_lambda": Estimator(subtracts_q=True),
    "watkins": Estimator(subtracts_q=True, correction=lambda pi, mu: pi, needs_greedy_target=True),
    "tree_backup": Estimator(subtracts_q=True, correction=lambda pi, mu: pi),
    "fading": Estimator(subtracts_q=True, correction=lambda pi, mu: pi, fades_in=True),
    "retrace": Estimator(subtracts_q=True, correction=lambda pi, mu: (pi / mu).clamp(max=1)),
}


class ReturnSettings(Settings):
    """The `returns` config group."""

    name: str
    n: int = Field(default=1, ge=1, le=1024)
    """The window's length in steps."""
    lam: Fraction | None = None

    @property
    def estimator(self) -> Estimator:
        return ESTIMATORS[self.name]

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        if self.name not in ESTIMATORS:
            raise ValueError(f"unknown estimator {self.name!r}; choose from {list(ESTIMATORS)}")
        if self.estimator.has_lam != (self.lam is not None):
            verb = "needs" if self.estimator.has_lam else "takes no"
            raise ValueError(f"{self.name} {verb} returns.lam")
        if self.name != "one_step" and "n" not in self.model_fields_set:
            raise ValueError(f"{self.name} needs returns.n")
        if self.name == "one_step" and self.n != 1:
            raise ValueError("one_step takes no returns.n; use returns=n_step")
        return self

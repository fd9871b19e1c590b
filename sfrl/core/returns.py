"""The one recursion behind every multi-step target."""

import torch
from torch import Tensor


def multi_step_returns(
    features: Tensor,
    discount: Tensor,
    v_next: Tensor,
    trace: Tensor,
    baseline: Tensor,
    dim: int = 0,
) -> Tensor:
    """G_t = φ_t + γ_t (v_{t+1} + c_{t+1} (G_{t+1} − b_{t+1})), with c = 0 at the window's end.

    Time is the axis `dim`, shown first here. The other axes broadcast, so φ may be a scalar reward
    or a vector.

    Args:
        features: [T, ...] φ_t for t = 0 … T−1.
        discount: [T, ...] γ_t, which is 0 where step t terminated.
        v_next: [T, ...] v_{t+1}, the value of the state that step t led to.
        trace: [T−1, ...] c_{t+1}, which is 0 where step t+1 does not follow from step t.
        baseline: [T−1, ...] b_{t+1}.

    Returns:
        [T, ...] G_t.
    """
    returns = torch.addcmul(features, discount, v_next)
    for t in reversed(range(returns.shape[dim] - 1)):
        weight = discount.select(dim, t) * trace.select(dim, t)
        returns.select(dim, t).addcmul_(
            weight, returns.select(dim, t + 1) - baseline.select(dim, t)
        )
    return returns


def advantages(
    features: Tensor, discount: Tensor, v: Tensor, v_next: Tensor, trace: Tensor
) -> Tensor:
    """Generalised advantage estimates A_t = Σ_l (γλ)^l δ_{t+l} = G_t − v_t, as [T, ...].

    `v` [T, ...] is v_t, and `trace` is λ, or 0 across a time limit. The other arguments are those
    of `multi_step_returns`.
    """
    return multi_step_returns(features, discount, v_next, trace, v_next[:-1]) - v

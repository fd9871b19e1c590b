"""The target that ψ learns toward, for every `returns=` estimator."""

from torch import Tensor

from sfrl.core.estimators import ReturnSettings
from sfrl.core.returns import multi_step_returns
from sfrl.deep.actions import WholeActions
from sfrl.deep.replay.batch import Batch

FADING_SHARE = 0.8
"""The share of the schedule over which an estimator `fades_in`."""


def td_target(
    window: Batch,
    features: Tensor,
    next_psi: Tensor,
    next_greedy: Tensor,
    actions: WholeActions,
    returns: ReturnSettings,
    epsilon: float,
    progress: Tensor,
) -> Tensor:
    """G_0 [run, batch, head, feature], under a target policy π that is ε-greedy.

    Args:
        window: the `returns.n` steps from each sample, as columns [run, time, batch].
        features: [run, time, batch, feature] φ_t.
        next_psi: [run, time, batch, head, action, feature] the target network's ψ(s_{t+1}).
            One time is enough where the estimator `reads_last_value_only`.
        next_greedy: [run, time, batch, head, *action_shape] each head's greedy action there.
        progress: [run] the share of the schedule that has passed.
    """
    estimator = returns.estimator
    v = actions.at(next_psi, next_greedy)  # [run, time, batch, head, feature]
    if epsilon:
        v = v.lerp(actions.mean(next_psi), epsilon)
    v = v.expand(-1, returns.n, -1, -1, -1)

    trace = baseline = v  # the recursion reads only the steps before the last
    if returns.n > 1:
        correction = v.new_ones(())
        if estimator.correction:
            is_greedy = actions.same(window.action[:, 1:, :, None], next_greedy[:, :-1])
            pi = is_greedy * (1 - epsilon) + epsilon * actions.random_chance
            mu = window.probability[:, 1:, :, None].clamp(min=1e-30)  # unwritten rows hold 0
            correction = estimator.correction(pi, mu).unsqueeze(4)
        if estimator.subtracts_q:
            baseline = actions.at(next_psi[:, :-1], window.action[:, 1:, :, None])
        if estimator.fades_in:
            early = (1 - progress / FADING_SHARE).clamp(min=0).view(-1, 1, 1, 1, 1)
            correction = correction.lerp(v.new_ones(()), early)
            baseline = baseline.lerp(v[:, :-1], early)
        lam = v.new_full((), 1 if returns.lam is None else returns.lam)
        trace = window.follows[:, 1:, :, None, None] * (lam * correction)
    discount = window.discount.view(*v.shape[:3], 1, 1)
    return multi_step_returns(features.unsqueeze(3), discount, v, trace, baseline, 1).select(1, 0)

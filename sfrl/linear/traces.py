"""The one eligibility-trace update: the backward view of every λ-return.

With the target y = φ + γ·(q′ or v′), each method is

    z ← z joined with x
    θ ← θ + α(y − b)z + α(b − q)x
    z ← γc′z

The baseline b = q gives the familiar αδz. True online methods take b = q as it was before the last
update, and Peng's Q(λ) takes b = v.
"""

from typing import NamedTuple

from sfrl.core.state import Array
from sfrl.linear.kernel import kernel
from sfrl.linear.methods import (
    CLIPPED_RATIO,
    CONSTANT,
    CURRENT_Q,
    CURRENT_V,
    DUTCH,
    IF_GREEDY,
    REPLACING,
    SAMPLED,
    Rule,
)
from sfrl.linear.values import add_scaled, dot, probability

DIVERGED = 1e15  # a value this large never returns, and still leaves the weights finite
NEW_EPISODE = -1  # stands for the coming action until an episode's first is chosen
NEGLIGIBLE = 1e-100  # a smaller trace is dropped before it turns subnormal and slow


class Transition(NamedTuple):
    """One step, with the action that follows it."""

    x: Array  # [basis]
    action: int
    signal: Array  # [feature] φ, or the reward alone
    discount: float  # γ, or 0 at termination
    next_x: Array  # [basis]
    next_action: int
    next_probability: float  # μ(a′|s′)


class TraceLearner(NamedTuple):
    """Weights, and what they remember of the episode. Clear `trace` when it ends."""

    theta: Array  # [feature, action, basis] gives the values
    updated: Array  # takes the updates: theta itself, unless they are held back
    trace: Array  # [action, basis] z, already decayed for the coming step
    baseline: Array  # [feature] b for the coming step, unless it is q


@kernel
def next_value(rule: Rule, theta: Array, step: Transition, next_greedy: int) -> float:
    """q′ or v′ for one feature's weights theta [action, basis]."""
    if rule.method.bootstrap == SAMPLED:
        return dot(theta[step.next_action], step.next_x)
    value = 0.0
    for action in range(len(theta)):
        chance = probability(action, next_greedy, rule.target_epsilon, len(theta))
        if chance > 0:
            value += chance * dot(theta[action], step.next_x)
    return value


@kernel
def coefficient(rule: Rule, step: Transition, next_greedy: int, actions: int) -> float:
    """c′: how much of the next step's error reaches this step and those before it."""
    if rule.method.coefficient == CONSTANT:
        return rule.lam
    if rule.method.coefficient == IF_GREEDY:
        return rule.lam * (step.next_action == next_greedy)
    chance = probability(step.next_action, next_greedy, rule.target_epsilon, actions)
    if rule.method.coefficient == CLIPPED_RATIO:
        return rule.lam * min(1.0, chance / step.next_probability)
    return rule.lam * chance


@kernel
def changed_actions(rule: Rule, action: int, actions: int) -> tuple[int, int]:
    """The range of actions whose weights an update can change."""
    return (0, actions) if rule.lam > 0 else (action, action + 1)


@kernel
def update(rule: Rule, learner: TraceLearner, step: Transition, next_greedy: int) -> bool:
    """Learn from one step, for a target policy whose greedy action in s′ is `next_greedy`.

    Returns False if the values have diverged.
    """
    theta, trace, x = learner.theta, learner.trace, step.x
    features, actions, _ = theta.shape
    first, last = changed_actions(rule, step.action, actions)

    taken = trace[step.action]
    if rule.method.trace == REPLACING:
        for i in range(len(x)):
            taken[i] = max(taken[i], x[i])
    elif rule.method.trace == DUTCH:
        add_scaled(taken, 1 - rule.step_size * dot(taken, x), x)
    else:
        add_scaled(taken, 1.0, x)

    for k in range(features):
        q = dot(theta[k, step.action], x)
        bootstrap = next_value(rule, theta[k], step, next_greedy)
        target = step.signal[k] + step.discount * bootstrap
        if not rule.step_size * abs(target - q) < DIVERGED:
            return False
        # At λ = 0 any baseline cancels, but only q does so without rounding.
        baseline = q if rule.method.baseline == CURRENT_Q or rule.lam == 0 else learner.baseline[k]
        for action in range(first, last):
            block = learner.updated[k, action]
            add_scaled(block, rule.step_size * (target - baseline), trace[action])
        if baseline != q:
            add_scaled(learner.updated[k, step.action], rule.step_size * (baseline - q), x)
        if rule.method.baseline == CURRENT_V:
            bootstrap = next_value(rule, theta[k], step, next_greedy)
        learner.baseline[k] = bootstrap

    decay = step.discount * coefficient(rule, step, next_greedy, actions)
    for action in range(first, last):
        block = trace[action]
        for i in range(len(block)):
            block[i] = decay * block[i] if abs(block[i]) > NEGLIGIBLE else 0.0
    return True

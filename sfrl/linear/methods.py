"""Every learning method, as the choices that it makes in the one trace update."""

from typing import NamedTuple

# How x joins the trace.
ACCUMULATING, REPLACING, DUTCH = range(3)
# What the target bootstraps from: the action taken next, or the target policy's mean.
SAMPLED, EXPECTED = range(2)
# The coefficient c by which the trace decays, besides γ.
CONSTANT, IF_GREEDY, TARGET_PROBABILITY, CLIPPED_RATIO = range(4)
# What earlier steps take the value of this one to be: q, q before the last update, or v.
CURRENT_Q, PREVIOUS_Q, CURRENT_V = range(3)


class Method(NamedTuple):
    """The defaults are SARSA(λ), which with a single action is TD(λ)."""

    trace: int = ACCUMULATING
    bootstrap: int = SAMPLED
    coefficient: int = CONSTANT
    baseline: int = CURRENT_Q

    @property
    def allows_soft_target(self) -> bool:
        return self.bootstrap == EXPECTED and self.coefficient != IF_GREEDY


def _with_each_trace(**methods: Method) -> dict[str, Method]:
    traces = {"": ACCUMULATING, "_replacing": REPLACING, "_dutch": DUTCH}
    return {
        name + suffix: method._replace(trace=trace)
        for name, method in methods.items()
        for suffix, trace in traces.items()
    }


_TRUE_ONLINE = Method(trace=DUTCH, baseline=PREVIOUS_Q)

CONTROL = {
    **_with_each_trace(
        sarsa=Method(),
        watkins=Method(bootstrap=EXPECTED, coefficient=IF_GREEDY),
        peng=Method(bootstrap=EXPECTED, baseline=CURRENT_V),
        tree_backup=Method(bootstrap=EXPECTED, coefficient=TARGET_PROBABILITY),
        retrace=Method(bootstrap=EXPECTED, coefficient=CLIPPED_RATIO),
    ),
    "true_online_sarsa": _TRUE_ONLINE,
}

OFFLINE_TD = "offline_td"  # TD(λ) with its updates held to the episode's end
PREDICTION = {**_with_each_trace(td=Method()), "true_online_td": _TRUE_ONLINE, OFFLINE_TD: Method()}
BACKWARD_VIEWS = PREDICTION | CONTROL

OFFLINE_LAMBDA_RETURN, ONLINE_LAMBDA_RETURN = "offline_lambda_return", "online_lambda_return"
FORWARD_VIEWS = (OFFLINE_LAMBDA_RETURN, ONLINE_LAMBDA_RETURN)


class Rule(NamedTuple):
    """A method with its numbers."""

    method: Method
    step_size: float
    lam: float
    target_epsilon: float = 0.0

"""The trace update against forward views and textbook rules, in float64."""

from typing import NamedTuple

import numpy as np
import pytest
import torch

from sfrl.core.estimators import ESTIMATORS
from sfrl.core.exact import successor_representation
from sfrl.core.returns import multi_step_returns
from sfrl.linear.lambda_return import Episode, update_toward_returns, write_lambda_returns
from sfrl.linear.methods import BACKWARD_VIEWS, CONTROL, Rule
from sfrl.linear.traces import TraceLearner, Transition, update

ALPHA = 0.05
cases = pytest.mark.parametrize(
    ("seed", "features", "lam", "terminates"),
    [(0, 1, 0.7, True), (1, 3, 0.4, False), (2, 2, 1.0, True), (3, 3, 0.9, True)],
)


class Data(NamedTuple):
    theta: np.ndarray  # [feature, action, basis]
    x: np.ndarray  # [time + 1, basis]
    action: np.ndarray  # [time + 1]
    greedy: np.ndarray  # [time + 1]
    mu: np.ndarray  # [time + 1]
    phi: np.ndarray  # [time, feature]
    discount: np.ndarray  # [time]

    def step(self, t):
        following = (self.x[t + 1], self.action[t + 1], self.mu[t + 1])
        return Transition(self.x[t], self.action[t], self.phi[t], self.discount[t], *following)

    def state_action_x(self):
        """[time + 1, action × basis], which turns control into prediction."""
        chosen = np.eye(self.theta.shape[1])[self.action]
        return (chosen[:, :, None] * self.x[:, None]).reshape(len(self.x), -1)


def random_data(seed, features, terminates=True, actions=1, steps=25):
    rng = np.random.default_rng(seed)
    action, other = rng.integers(actions, size=(2, steps + 1))
    return Data(
        theta=rng.normal(size=(features, actions, 6)),
        x=rng.random((steps + 1, 6)),
        action=action,
        greedy=np.where(rng.random(steps + 1) < 0.6, action, other),
        mu=rng.uniform(0.05, 1, steps + 1),
        phi=rng.normal(size=(steps, features)),
        discount=np.append(np.full(steps - 1, 0.9), 0.0 if terminates else 0.9),
    )


def backward(method, data, lam, *, held=False, target_epsilon=0.0, alpha=ALPHA):
    """The weights [time + 1, feature, action, basis] before the first step and after each."""
    theta = data.theta.copy()
    updated = theta.copy() if held else theta
    learner = TraceLearner(theta, updated, np.zeros(theta.shape[1:]), np.zeros(len(theta)))
    rule = Rule(BACKWARD_VIEWS[method], alpha, lam, target_epsilon)
    history = [theta.copy()]
    for t in range(len(data.phi)):
        assert update(rule, learner, data.step(t), data.greedy[t + 1])
        history.append(updated.copy())
    return np.array(history)


def lambda_return_algorithm(data, lam, online):
    """The weights after each step online, or after each horizon with the updates held."""
    x, start = data.state_action_x(), data.theta.reshape(len(data.theta), -1)
    history, bootstrap = [start], np.empty_like(data.phi)
    for horizon in range(1, len(data.phi) + 1):
        bootstrap[horizon - 1] = (history[-1] if online else start) @ x[horizon]
        episode = Episode(*(a[:horizon] for a in (x, data.phi, data.discount, bootstrap)))
        theta, returns = np.empty_like(start), np.empty_like(episode.signal)
        update_toward_returns(episode, lam, ALPHA, online, start, theta, returns)
        history.append(theta)
    return np.reshape(history, (-1, *data.theta.shape))


def gap(a, b):
    return np.abs(a - b).max()


def target_policy(data, epsilon):
    """[time + 1, action]"""
    actions = data.theta.shape[1]
    return epsilon / actions + (1 - epsilon) * np.eye(actions)[data.greedy]


def recursion(data, v_next, trace, baseline):
    arrays = (data.phi, data.discount[:, None], v_next, trace[:, None], baseline)
    return multi_step_returns(*map(torch.tensor, arrays)).numpy()


@cases
def test_held_td_is_the_offline_lambda_return_algorithm(seed, features, lam, terminates):
    data = random_data(seed, features, terminates)
    forward = lambda_return_algorithm(data, lam, online=False)
    assert gap(backward("td", data, lam, held=True), forward) < 1e-10
    assert gap(backward("td", data, lam), forward) > 1e-3


@cases
@pytest.mark.parametrize(("name", "actions"), [("td", 1), ("sarsa", 3)])
def test_true_online_is_the_online_lambda_return_algorithm_at_every_step(
    name, actions, seed, features, lam, terminates
):
    data = random_data(seed, features, terminates, actions)
    forward = lambda_return_algorithm(data, lam, online=True)
    assert gap(backward(f"true_online_{name}", data, lam), forward) < 1e-10
    assert gap(backward(f"{name}_dutch", data, lam), forward) > 1e-3


@cases
def test_lambda_returns_agree_with_the_deep_recursion(seed, features, lam, terminates):
    data = random_data(seed, features, terminates)
    v_next = data.x[1:] @ data.theta[:, 0].T
    returns = np.empty_like(data.phi)
    write_lambda_returns(Episode(data.x[:-1], data.phi, data.discount, v_next), lam, returns)
    assert gap(returns, recursion(data, v_next, np.full(24, lam), v_next[:-1])) < 1e-10


@cases
@pytest.mark.parametrize(
    ("method", "estimator", "target_epsilon"),
    [
        ("watkins", "watkins", 0.0),
        ("peng", "lambda", 0.0),
        ("peng", "lambda", 0.3),
        ("tree_backup", "tree_backup", 0.3),
        ("retrace", "retrace", 0.0),
        ("retrace", "retrace", 0.3),
    ],
)
def test_held_control_moves_toward_the_deep_agents_targets(
    method, estimator, target_epsilon, seed, features, lam, terminates
):
    data, row = random_data(seed, features, terminates, actions=3), ESTIMATORS[estimator]
    psi, policy = np.einsum("kai,ti->tak", data.theta, data.x), target_policy(data, target_epsilon)
    taken = (np.arange(len(psi)), data.action)
    q, v = psi[taken], np.einsum("ta,tak->tk", policy, psi)
    trace = np.full(len(q), lam)
    if row.correction:
        trace *= row.correction(torch.tensor(policy[taken]), torch.tensor(data.mu)).numpy()
    returns = recursion(data, v[1:], trace[1:-1], (q if row.subtracts_q else v)[1:-1])
    change = ALPHA * (returns - q[:-1]).T @ data.state_action_x()[:-1]

    learned = backward(method, data, lam, held=True, target_epsilon=target_epsilon)[-1]
    assert gap(learned - data.theta, change.reshape(learned.shape)) < 1e-10


@pytest.mark.parametrize("method", CONTROL)
def test_lambda_zero_is_the_one_step_method(method):
    data = random_data(4, features=2, actions=3)
    data = data._replace(x=data.x.round())  # binary, for the replacing traces
    theta, following = data.theta.copy(), data.action if "sarsa" in method else data.greedy
    for t, action in enumerate(data.action[:-1]):
        target = data.phi[t] + data.discount[t] * theta[:, following[t + 1]] @ data.x[t + 1]
        theta[:, action] += ALPHA * np.outer(target - theta[:, action] @ data.x[t], data.x[t])
    assert gap(backward(method, data, 0.0)[-1], theta) < 1e-10
    assert gap(backward(method, data, 1e-13)[-1], theta) < 1e-10  # without the shortcut for λ = 0
    assert gap(backward(method, data, 0.5)[-1], theta) > 1e-3


def test_online_peng_takes_its_two_errors_from_the_current_weights():
    data, lam = random_data(5, features=2, actions=3), 0.8
    theta, trace = data.theta.copy(), np.zeros(data.theta.shape[1:])
    for t, action in enumerate(data.action[:-1]):
        target = data.phi[t] + data.discount[t] * theta[:, data.greedy[t + 1]] @ data.x[t + 1]
        v, q = theta[:, data.greedy[t]] @ data.x[t], theta[:, action] @ data.x[t]
        trace *= 0.9 * lam
        theta += ALPHA * (target - v)[:, None, None] * trace
        theta[:, action] += ALPHA * np.outer(target - q, data.x[t])
        trace[action] += data.x[t]
    assert gap(backward("peng", data, lam)[-1], theta) < 1e-10


@pytest.mark.parametrize(("method", "every_visit"), [("td", True), ("td_replacing", False)])
def test_lambda_and_gamma_of_one_give_monte_carlo(method, every_visit):
    data = random_data(6, features=2)
    states = data.x.argmax(axis=1)
    data = data._replace(x=np.eye(6)[states], discount=np.ceil(data.discount))
    returns, expected = data.phi[::-1].cumsum(axis=0)[::-1], data.theta.copy()
    for t, state in enumerate(states[:-1]):
        if every_visit or state not in states[:t]:
            expected[:, 0, state] += ALPHA * (returns[t] - data.theta[:, 0, state])
    assert gap(backward(method, data, 1.0, held=True)[-1], expected) < 1e-10


@pytest.mark.parametrize(("method", "lam"), [("td", 0.0), ("td", 0.7), ("true_online_td", 0.7)])
def test_tabular_td_reaches_the_successor_representation(method, lam):
    rng, states, steps, gamma = np.random.default_rng(7), 4, 30_000, 0.7
    chain = rng.dirichlet(np.full(states, 2.0), size=states)
    path, thresholds = [0], chain.cumsum(axis=1)
    for uniform in rng.random(steps):
        path.append(thresholds[path[-1]].searchsorted(uniform))
    x, none = np.eye(states)[path], np.zeros(steps + 1, int)
    start = np.zeros((states, 1, states))
    data = Data(start, x, none, none, none + 1.0, x[:-1], np.full(steps, gamma))
    # The means of ten stretches give both the estimate and its sampling error.
    history = backward(method, data, lam, alpha=0.02)[5001:, :, 0].swapaxes(1, 2)
    stretches = history.reshape(10, -1, states, states).mean(axis=1)
    error = stretches.std(axis=0, ddof=1) / np.sqrt(10)
    exact = successor_representation(chain, gamma)
    assert error.max() < 0.02
    assert (np.abs(stretches.mean(axis=0) - exact) < 4 * error).all()
    assert not (np.abs(stretches.mean(axis=0) - exact.T) < 4 * error).all()

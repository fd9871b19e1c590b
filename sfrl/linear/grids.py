"""Many learners of one method, one for each λ and step size, that take each step together."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array, State
from sfrl.linear.kernel import kernel
from sfrl.linear.lambda_return import Episode, update_toward_returns
from sfrl.linear.methods import BACKWARD_VIEWS, OFFLINE_TD, ONLINE_LAMBDA_RETURN, Method, Rule
from sfrl.linear.settings import StudySettings
from sfrl.linear.traces import DIVERGED, NEW_EPISODE, TraceLearner, Transition, update
from sfrl.linear.values import epsilon_greedy, greedy_action, probability


class Steps(NamedTuple):
    """One step for each cell, or a single step that all cells share."""

    x: Array  # [cell or 1, basis]
    signal: Array  # [cell or 1, feature]
    discount: Array  # [cell or 1]
    next_x: Array  # [cell or 1, basis] before any reset
    ended: Array  # [cell or 1]


class Cells(NamedTuple):
    """The learners of a backward view."""

    method: Method
    epsilon: float
    target_epsilon: float
    w: Array  # [feature]
    lams: Array  # [cell]
    step_sizes: Array  # [cell]
    thetas: Array  # [cell, feature, action, basis]
    updated: Array  # the same array, unless updates are held
    traces: Array  # [cell, action, basis]
    baselines: Array  # [cell, feature]
    actions: Array  # [cell] the coming action
    diverged: Array  # [cell]


@kernel
def choose_first_actions(cells: Cells, x: Array, uniform: float) -> None:
    for cell in range(len(cells.thetas)):
        if cells.actions[cell] == NEW_EPISODE:
            theta = cells.thetas[cell]
            greedy = greedy_action(theta, cells.w, x[cell % len(x)])
            cells.actions[cell] = epsilon_greedy(greedy, cells.epsilon, theta.shape[1], uniform)


@kernel
def learn_backward(cells: Cells, steps: Steps, uniform: float) -> None:
    actions = cells.thetas.shape[2]
    for cell in range(len(cells.thetas)):
        if cells.diverged[cell]:
            continue
        i, theta, taken = cell % len(steps.x), cells.thetas[cell], cells.actions[cell]
        next_x, signal = steps.next_x[i], steps.signal[i]
        greedy = greedy_action(theta, cells.w, next_x)
        following = epsilon_greedy(greedy, cells.epsilon, actions, uniform)
        chance = probability(following, greedy, cells.epsilon, actions)
        step = Transition(steps.x[i], taken, signal, steps.discount[i], next_x, following, chance)
        rule = Rule(cells.method, cells.step_sizes[cell], cells.lams[cell], cells.target_epsilon)
        learner = TraceLearner(
            theta, cells.updated[cell], cells.traces[cell], cells.baselines[cell]
        )
        cells.diverged[cell] = not update(rule, learner, step, greedy)
        cells.actions[cell] = NEW_EPISODE if steps.ended[i] else following
        if steps.ended[i]:
            learner.trace.fill(0.0)


@kernel
def learn_forward(
    episode: Episode,  # whose bootstrap is [cell, time, feature]
    lams: Array,
    step_sizes: Array,
    online: bool,
    starts: Array,  # [cell, feature, basis]
    thetas: Array,  # [cell, feature, basis] is written
    returns: Array,  # [time, feature] is written
) -> None:
    for cell in range(len(starts)):
        own = Episode(episode.x, episode.signal, episode.discount, episode.bootstrap[cell])
        start, theta = starts[cell], thetas[cell]
        update_toward_returns(own, lams[cell], step_sizes[cell], online, start, theta, returns)


class Grid(ABC):
    """Cells in the order [λ, step size]. Prediction is the case of a single action."""

    def __init__(self, agent: StudySettings, shape: tuple[int, int, int]) -> None:
        """`shape` is that of one cell's weights, [feature, action, basis]."""
        lams, step_sizes = np.meshgrid(agent.lams, agent.step_sizes, indexing="ij")
        self._lams, self._step_sizes = lams.flatten(), step_sizes.flatten()
        self.thetas = np.zeros((lams.size, *shape))
        self.diverged = np.zeros(lams.size, bool)

    def act(self, x: Array, uniform: float) -> Array:
        """The actions [cell] at x [cell or 1, basis], given a draw from U[0, 1)."""
        return np.zeros(len(self.thetas), int)

    @abstractmethod
    def learn(self, steps: Steps, uniform: float) -> None:
        """Learn from the steps that those actions took."""

    def state(self) -> State:
        return {name: x.copy() for name, x in self._arrays().items()}

    def restore(self, state: State) -> None:
        for name, x in self._arrays().items():
            x[:] = state[name]

    def _arrays(self) -> State:
        return {"thetas": self.thetas, "diverged": self.diverged}


class BackwardGrid(Grid):
    """Learns by eligibility traces."""

    def __init__(
        self, agent: StudySettings, shape: tuple[int, int, int], method: str, w: Array
    ) -> None:
        super().__init__(agent, shape)
        self._holds_updates, count = method == OFFLINE_TD, len(self.thetas)
        self._cells = Cells(
            method=BACKWARD_VIEWS[method],
            epsilon=agent.epsilon,
            target_epsilon=agent.target_epsilon * BACKWARD_VIEWS[method].allows_soft_target,
            w=w,
            lams=self._lams,
            step_sizes=self._step_sizes,
            thetas=self.thetas,
            updated=self.thetas.copy() if self._holds_updates else self.thetas,
            traces=np.zeros((count, *shape[1:])),
            baselines=np.zeros((count, shape[0])),
            actions=np.full(count, NEW_EPISODE),
            diverged=self.diverged,
        )

    def act(self, x: Array, uniform: float) -> Array:
        choose_first_actions(self._cells, x, uniform)
        return self._cells.actions.copy()

    def learn(self, steps: Steps, uniform: float) -> None:
        learn_backward(self._cells, steps, uniform)
        if self._holds_updates and steps.ended[0]:
            self.thetas[:] = self._cells.updated

    def _arrays(self) -> State:
        names = ["traces", "baselines", "actions"] + ["updated"] * self._holds_updates
        return super()._arrays() | {name: getattr(self._cells, name) for name in names}


class ForwardGrid(Grid):
    """Predicts by a λ-return algorithm, which has to remember the whole episode."""

    def __init__(self, agent: StudySettings, shape: tuple[int, int, int], method: str) -> None:
        super().__init__(agent, shape)
        self._online = method == ONLINE_LAMBDA_RETURN
        self._starts = self.thetas[:, :, 0].copy()
        self._history: list[Episode] = []  # of one step each

    def learn(self, steps: Steps, uniform: float) -> None:
        thetas = self.thetas[:, :, 0]
        bootstrap = (thetas @ steps.next_x[0])[:, None]
        self._history.append(Episode(steps.x, steps.signal, steps.discount, bootstrap))
        if self._online or steps.ended[0]:
            episode, updated = self._episode(), np.empty_like(self._starts)
            arrays = (self._starts, updated, np.empty_like(episode.signal))
            learn_forward(episode, self._lams, self._step_sizes, self._online, *arrays)
            self.diverged |= ~(np.abs(updated) < DIVERGED).all(axis=(1, 2))
            thetas[~self.diverged] = updated[~self.diverged]
        if steps.ended[0]:
            self._starts[:], self._history = thetas, []

    def state(self) -> State:
        return super().state() | (self._episode()._asdict() if self._history else {})

    def restore(self, state: State) -> None:
        super().restore(state)
        under_way = "x" in state
        self._history = [Episode(*(state[name] for name in Episode._fields))] if under_way else []

    def _arrays(self) -> State:
        return super()._arrays() | {"starts": self._starts}

    def _episode(self) -> Episode:
        x, signal, discount, bootstrap = zip(*self._history, strict=True)
        join = np.concatenate
        self._history = [Episode(join(x), join(signal), join(discount), join(bootstrap, axis=1))]
        return self._history[0]


def build_grid(agent: StudySettings, shape: tuple[int, int, int], method: str, w: Array) -> Grid:
    if method in BACKWARD_VIEWS:
        return BackwardGrid(agent, shape, method, w)
    return ForwardGrid(agent, shape, method)

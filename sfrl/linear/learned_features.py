"""The fit of SFQL-h's features φ̃ = H·u, so that each task's reward is φ̃·w."""

import math
from typing import NamedTuple

import numpy as np

from sfrl.core.state import Array, State
from sfrl.core.streams import generator
from sfrl.envs.four_room.floor_plan import SPEC, ends_episode
from sfrl.linear.bases import Basis
from sfrl.linear.feature_model import SIGMOID_THRESHOLD, FeatureModel, feature_model, input_count
from sfrl.linear.input_selection import REWARD, TASK, TERMINATED, select_inputs
from sfrl.linear.kernel import kernel
from sfrl.linear.settings import LearnedFeatureSettings
from sfrl.linear.values import add_scaled, dot

PIECE = 10_000  # gradient steps in one piece of the fit
RIDGE = 0.03  # bounds the step along a direction in which φ̃ hardly varies
INITIAL_SD = 1e-3  # from a small start, descent uses no more features than the rewards need
SPARE = 1e-3  # a feature this much smaller than the largest is dropped, which spares ψ its cost
SAMPLE_WIDTH = 2 * SPEC.obs_size + 3


class Cases(NamedTuple):
    """The samples that differ in the selected inputs, so that a rare event counts in full."""

    inputs: Array  # [used] places in u
    values: Array  # [case, used]
    rewards: Array  # [case] scaled to at most 1
    tasks: Array  # [case]


@kernel
def write_learned(model: FeatureModel, u: Array, phi: Array) -> None:
    """Write φ̃ [h] for u [input]."""
    phi.fill(0.0)
    for i in model.inputs:
        if u[i] != 0:
            add_scaled(phi, u[i], model.weights[:, i])
    if model.sigmoid:
        for k in range(len(phi)):
            phi[k] = 1 / (1 + math.exp(-phi[k]))
        if dot(phi, model.event_w) < SIGMOID_THRESHOLD:
            phi.fill(0.0)


@kernel
def descend(
    weights: Array,  # [h, used]
    task_w: Array,  # [task, h]
    cases: Cases,
    drawn: Array,  # [step] places in `cases`
    step_size: float,
    phi: Array,  # [h] is overwritten
) -> None:
    """One step of gradient descent on each drawn case's squared reward error."""
    for case in drawn:
        u, w = cases.values[case], task_w[cases.tasks[case]]
        for k in range(len(phi)):
            phi[k] = dot(weights[k], u)
        # Dividing by the gradient's squared length keeps a step from overshooting.
        length = 1 + dot(phi, phi) + dot(w, w) * dot(u, u)
        step = step_size * (cases.rewards[case] - dot(phi, w)) / length
        for k in range(len(phi)):
            add_scaled(weights[k], step * w[k], u)
        add_scaled(w, step, phi)


class FeatureFit:
    """Collects one run's samples, then fits H to them a piece at a time."""

    def __init__(self, settings: LearnedFeatureSettings, basis: Basis, seed: int) -> None:
        self._settings, self._basis, self._seed = settings, basis, seed
        size = settings.size or 0
        self.model = feature_model(
            np.zeros((size, input_count(basis.length))), np.zeros(size), sigmoid=False
        )
        self.w_directions = np.eye(size)
        self._task_w = np.zeros((settings.tasks, size))
        self._samples = [np.empty((0, SAMPLE_WIDTH), np.float32)]
        self._cases: Cases | None = None
        self._pieces_done = 0

    def collect(self, moves: Array, rewards: Array, task: int, uniforms: Array) -> None:
        """Keep the moves [step, (obs, next obs, terminated)] with a reward, and some others."""
        kept = (rewards != 0) | (uniforms < self._settings.zero_reward_share)
        columns = [moves, rewards, np.full(len(rewards), task)]
        self._samples.append(np.column_stack(columns)[kept].astype(np.float32))

    @property
    def pending(self) -> bool:
        """Whether there are samples still to be fitted."""
        return any(map(len, self._samples))

    def advance(self, pieces: int) -> None:
        """Do up to this many more pieces of the fit. The last one frees the samples."""
        cases = self._cases = self._cases or self._distinct_cases()
        weights = np.ascontiguousarray(self.model.weights[:, cases.inputs])
        if self._pieces_done == 0:
            rng = generator(self._seed, "learned_features")
            weights = rng.normal(0, INITIAL_SD, weights.shape)
            self._task_w = rng.normal(0, INITIAL_SD, (self._settings.tasks, len(weights)))
        total = math.ceil(self._settings.updates / PIECE)
        for piece in range(self._pieces_done, min(self._pieces_done + pieces, total)):
            size = min(PIECE, self._settings.updates - piece * PIECE)
            drawn = generator(self._seed, "feature_samples", piece).integers(
                len(cases.tasks), size=size
            )
            step_size = self._settings.step_size * (1 - piece / total)
            descend(weights, self._task_w, cases, drawn, step_size, np.empty(len(weights)))
            self._pieces_done += 1

        event_w = np.zeros(len(weights))
        if self._pieces_done == total:
            if len(cases.inputs):
                events = cases.values[cases.rewards != 0]
                weights = _principal_features(weights, self._task_w, events)
                self.w_directions, event_w = _w_steps_and_start(events @ weights.T)
            self._samples, self._cases = [self._joined_samples()[:0].copy()], None
        on_all_inputs = np.zeros((len(weights), self.model.weights.shape[1]))
        on_all_inputs[:, cases.inputs] = weights
        self.model = feature_model(on_all_inputs, event_w, sigmoid=False)

    def state(self) -> State:
        return {
            "weights": self.model.weights,
            "event_w": self.model.event_w,
            "sigmoid": np.array(self.model.sigmoid),
            "w_directions": self.w_directions,
            "task_w": self._task_w.copy(),
            "samples": self._joined_samples(),
            "pieces_done": np.array(self._pieces_done),
        }

    def restore(self, state: State) -> None:
        if "sigmoid" not in state:
            state = _from_sigmoid_fit(state)
        self.model = feature_model(
            state["weights"].copy(), state["event_w"].copy(), bool(state["sigmoid"])
        )
        self.w_directions, self._task_w = state["w_directions"].copy(), state["task_w"].copy()
        self._samples, self._pieces_done = [state["samples"]], int(state["pieces_done"])
        self._cases = None

    def _distinct_cases(self) -> Cases:
        samples = self._joined_samples()
        inputs, values = select_inputs(self._basis, samples)
        rows = np.column_stack([values, samples[:, REWARD], samples[:, TASK]])
        # Where every selected input is 0, φ̃ is 0 whatever H is.
        rows = np.unique(rows[values.any(axis=1)] if len(inputs) else rows, axis=0)
        rewards = rows[:, REWARD] / (np.abs(rows[:, REWARD]).max() or 1.0)
        return Cases(inputs, rows[:, :REWARD].copy(), rewards, rows[:, TASK].astype(int))

    def _joined_samples(self) -> Array:
        if len(self._samples) > 1:
            self._samples = [np.concatenate(self._samples)]
        return self._samples[0]


def _principal_features(weights: Array, task_w: Array, events: Array) -> Array:
    """H [h or fewer, used] that predicts the same, with φ̃ about 1 long on events [event, used].

    Each feature is as large as its share of the tasks' rewards.
    """
    _, sizes, axes = np.linalg.svd(task_w @ weights, full_matrices=False)
    principal = (sizes[:, None] * axes)[sizes > SPARE * sizes[0]]
    scaled: Array = principal * math.sqrt(len(events)) / np.linalg.norm(events @ principal.T)
    return scaled


def _w_steps_and_start(phi: Array) -> tuple[Array, Array]:
    """For events' φ̃ [event, h]: the directions [h, h] of w's steps, and the w that pays 1 for each.

    Learned features overlap, so plain gradient steps on w are slow to tell them apart. The inverse
    of their second moments undoes that, and is scaled to be about I for four one-hot features.
    """
    directions = np.linalg.inv(4 * phi.T @ phi / len(phi) + RIDGE * np.eye(phi.shape[1]))
    return np.ascontiguousarray(directions), 4 * directions @ phi.mean(axis=0)


def _from_sigmoid_fit(state: State) -> State:
    """A sigmoid φ̃ that was finished stays, since ψ predicts it. An unfinished fit starts again."""
    samples = state["samples"]
    terminated = ends_episode(samples[:, SPEC.obs_size : REWARD])
    return state | {
        "event_w": state["task_w"][-1],
        "sigmoid": np.array(True),
        "samples": np.insert(samples, TERMINATED + 1, terminated, axis=1),
        "pieces_done": np.array(0) if len(samples) else state["pieces_done"],
    }

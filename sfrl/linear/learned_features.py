"""The fit of SFQL-h's features φ̃ = sigmoid(H·[x(s); x(s′)]), so that each task's reward is φ̃·w."""

import math
from collections.abc import Sequence

import numpy as np

from sfrl.core.state import Array, State
from sfrl.core.streams import generator
from sfrl.linear.bases import Basis
from sfrl.linear.feature_model import EVENT_THRESHOLD, FeatureModel
from sfrl.linear.kernel import kernel
from sfrl.linear.settings import LearnedFeatureSettings
from sfrl.linear.values import add_scaled, dot, encode

PIECE = 10_000  # samples in one piece of the fit
# Rewards are too rare to find features by, so at first this share of the draws is kept for them.
# It falls to 0, so that the fit ends without that bias.
REWARDED_SHARE = 0.25
RIDGE = 0.03  # bounds the step along a direction in which φ̃ hardly varies
INITIAL_SD = 0.1
INITIAL_BIAS = -2.0  # most steps earn nothing, so features start near 0


@kernel
def write_sigmoids(weights: Array, x: Array, next_x: Array, phi: Array) -> None:
    """Write φ̃ [h] for weights H [h, 2, basis]."""
    for k in range(len(weights)):
        phi[k] = 1 / (1 + math.exp(-dot(weights[k, 0], x) - dot(weights[k, 1], next_x)))


@kernel
def write_learned(model: FeatureModel, x: Array, next_x: Array, phi: Array) -> None:
    """Write the φ̃ [h] that the agent learns from."""
    write_sigmoids(model.weights, x, next_x, phi)
    if dot(phi, model.event_w) < EVENT_THRESHOLD:
        phi.fill(0.0)


@kernel
def write_sample(basis: Basis, weights: Array, sample: Array, scratch: Sequence[Array]) -> None:
    """Write a sample's x, x′ and φ̃ to `scratch`."""
    x, next_x, phi = scratch
    obs_size = (len(sample) - 2) // 2
    encode(basis, sample[:obs_size], x)
    encode(basis, sample[obs_size:-2], next_x)
    write_sigmoids(weights, x, next_x, phi)


@kernel
def add_moments(
    basis: Basis, weights: Array, samples: Array, moments: Array, scratch: Sequence[Array]
) -> None:
    """Add each sample's φ̃φ̃ᵀ to moments [h, h]."""
    phi = scratch[2]
    for index in range(len(samples)):
        write_sample(basis, weights, samples[index], scratch)
        for k in range(len(phi)):
            add_scaled(moments[k], phi[k], phi)


@kernel
def descend(
    basis: Basis,
    weights: Array,  # [h, 2, basis]
    task_w: Array,  # [task + 1, h]
    samples: Array,  # [sample, (obs, next obs, reward, task)]
    step_size: float,
    scratch: Sequence[Array],  # x, x′ and φ̃
) -> None:
    """One step of gradient descent on each sample's squared reward error.

    The last w serves an extra task that pays 1 for whatever earned any reward.
    """
    x, next_x, phi = scratch
    for index in range(len(samples)):
        sample = samples[index]
        write_sample(basis, weights, sample, scratch)
        reward, w, event_w = sample[-2], task_w[int(sample[-1])], task_w[-1]
        step = step_size * (reward - dot(phi, w))
        event_step = step_size * ((reward != 0) - dot(phi, event_w))
        for k in range(len(phi)):
            change = (step * w[k] + event_step * event_w[k]) * phi[k] * (1 - phi[k])
            add_scaled(weights[k, 0], change, x)
            add_scaled(weights[k, 1], change, next_x)
        add_scaled(w, step, phi)
        add_scaled(event_w, event_step, phi)


class FeatureFit:
    """Collects one run's samples, then fits H to them a piece at a time."""

    def __init__(
        self, settings: LearnedFeatureSettings, basis: Basis, obs_size: int, seed: int
    ) -> None:
        self._settings, self._basis, self._seed = settings, basis, seed
        rng = generator(seed, "learned_features")
        size = settings.size or 0
        self._weights = rng.normal(0, INITIAL_SD, (size, 2, basis.length))
        self._weights[:, 0, -1] += INITIAL_BIAS
        self._task_w = rng.normal(0, INITIAL_SD, (settings.tasks + 1, size))
        self.w_directions = np.eye(size)
        self._samples = [np.empty((0, 2 * obs_size + 2), np.float32)]
        self._pieces_done = 0

    def collect(self, moves: Array, rewards: Array, task: int, uniforms: Array) -> None:
        """Keep those moves [step, 2, obs] that earned a reward, and a share of the others."""
        kept = (rewards != 0) | (uniforms < self._settings.zero_reward_share)
        columns = [moves[:, 0], moves[:, 1], rewards, np.full(len(rewards), task)]
        self._samples.append(np.column_stack(columns)[kept].astype(np.float32))

    @property
    def model(self) -> FeatureModel:
        return FeatureModel(self._weights, self._task_w[-1])

    @property
    def pending(self) -> bool:
        """Whether there are samples still to be fitted."""
        return any(map(len, self._samples))

    def advance(self, pieces: int) -> None:
        """Do up to this many more pieces of the fit. The last one frees the samples."""
        samples = self._joined_samples()
        total = math.ceil(self._settings.updates / PIECE)
        rewarded = np.flatnonzero(samples[:, -2])
        for piece in range(self._pieces_done, min(self._pieces_done + pieces, total)):
            rng = generator(self._seed, "feature_samples", piece)
            size = min(PIECE, self._settings.updates - piece * PIECE)
            rows, remaining = rng.integers(len(samples), size=size), 1 - piece / total
            if len(rewarded):
                swapped = rng.random(size) < REWARDED_SHARE * (2 * remaining - 1)
                rows[swapped] = rng.choice(rewarded, swapped.sum())
            drawn, step_size = samples[rows], self._settings.step_size * remaining
            descend(self._basis, self._weights, self._task_w, drawn, step_size, self._scratch())
            self._pieces_done += 1
        if self._pieces_done == total:
            self.w_directions = self._decorrelation(samples, max(len(rewarded), 1))
            self._samples = [samples[:0].copy()]

    def state(self) -> State:
        return {
            "weights": self._weights.copy(),
            "w_directions": self.w_directions,
            "task_w": self._task_w.copy(),
            "samples": self._joined_samples(),
            "pieces_done": np.array(self._pieces_done),
        }

    def restore(self, state: State) -> None:
        self._weights[:], self._task_w[:] = state["weights"], state["task_w"]
        self.w_directions = state["w_directions"].copy()
        self._samples, self._pieces_done = [state["samples"]], int(state["pieces_done"])

    def _decorrelation(self, samples: Array, events: int) -> Array:
        """The inverse of φ̃'s second moments, scaled to be about I for four one-hot features.

        Learned features overlap, so plain gradient steps on w are slow to tell the classes apart.
        """
        moments = np.zeros((len(self._weights), len(self._weights)))
        add_moments(self._basis, self._weights, samples, moments, self._scratch())
        return np.ascontiguousarray(
            np.linalg.inv(4 * moments / events + RIDGE * np.eye(len(moments)))
        )

    def _scratch(self) -> Sequence[Array]:
        return (*np.empty((2, self._basis.length)), np.empty(len(self._weights)))

    def _joined_samples(self) -> Array:
        if len(self._samples) > 1:
            self._samples = [np.concatenate(self._samples)]
        return self._samples[0]

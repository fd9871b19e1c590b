"""Performance against λ and step size, on any batched environment."""

from collections.abc import Sequence

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.core.state import Array, State, nest, part
from sfrl.core.streams import Uniforms
from sfrl.envs.base import EnvSettings
from sfrl.linear.bases import Basis, features_of, grid_basis, identity_basis
from sfrl.linear.grids import Steps, build_grid
from sfrl.linear.kernel import kernel
from sfrl.linear.settings import BasisSettings, StudySettings
from sfrl.linear.threaded import ThreadedTrainer
from sfrl.linear.values import encode

MAX_WEIGHTS = 2**28  # over all cells and runs: 2 GiB


@kernel
def encode_each(basis: Basis, obs: Array, x: Array) -> None:
    for row in range(len(obs)):
        encode(basis, obs[row], x[row])


def _study_basis(settings: BasisSettings, spec: Spec) -> Basis:
    if settings.is_identity:
        return identity_basis(spec.obs_size)
    return grid_basis(settings, spec.obs_low, spec.obs_high)


class StudyRun:
    """One seed's cells. They meet the same random numbers, which sharpens their comparison.

    In control each cell acts in its own copy of the environment. In prediction all watch one.
    """

    def __init__(
        self, agent: StudySettings, env: EnvSettings, gamma: float, seed: int, w: Array, runs: int
    ) -> None:
        self._agent, self._gamma, self._w = agent, gamma, w
        cells = len(agent.methods) * len(agent.lams) * len(agent.step_sizes)
        self._env = env.build([seed] * (1 if agent.predicts else cells))
        spec = self._env.spec
        if w.shape != (len(spec.feature_names),) or not np.isfinite(w).all():
            raise SfrlError(f"The task needs one finite weight for each of {spec.feature_names}.")
        self._basis = _study_basis(agent.basis, spec)
        self._value_w = w if agent.successor_features else np.ones(1)
        shape = (len(self._value_w), 1 if agent.predicts else spec.actions, self._basis.length)
        if runs * cells * np.prod(shape) > MAX_WEIGHTS:
            raise SfrlError(
                f"{runs} runs of {cells} cells with {np.prod(shape):,} weights each need over "
                "2 GiB. Use fewer runs or cells, or a smaller basis."
            )
        self.grids = [build_grid(agent, shape, method, self._value_w) for method in agent.methods]
        if agent.predicts:
            if (exact := env.exact_prediction(gamma)) is None:
                raise SfrlError(
                    "Prediction is scored against exact values, which only env=random_walk has. "
                    "Elsewhere, choose control methods."
                )
            states, psi = exact
            self._states_x, self._true_values = features_of(self._basis, states), psi @ w

        self._uniforms = Uniforms([seed], "study", 2)
        self._x = self._encode(self._env.reset())
        self.step = 0
        # Performance is a total over a count: error over steps, or reward over episodes.
        self._totals, self._counts = np.zeros(cells), np.zeros(cells)
        self._episode_begins = np.ones(cells, bool)

    @property
    def diverged(self) -> bool:
        return all(grid.diverged.all() for grid in self.grids)

    def performance(self) -> Array:
        """[cell], NaN where the cell diverged."""
        diverged = np.concatenate([grid.diverged for grid in self.grids])
        return np.where(diverged, np.nan, self._totals / np.maximum(self._counts, 1))

    def advance(self, limit: int) -> None:
        while self.step < limit and not self.diverged:
            self._take_step(*self._uniforms[self.step][0])
            self.step += 1

    def close(self) -> None:
        self._env.close()

    def state(self) -> State:
        grids = {str(index): grid.state() for index, grid in enumerate(self.grids)}
        own = {name: x.copy() for name, x in self._arrays().items()}
        return own | nest(env=self._env.state(), **grids) | {"step": np.array(self.step)}

    def restore(self, state: State) -> None:
        self.step = int(state["step"])
        for name, x in self._arrays().items():
            x[:] = state[name]
        if (obs := self._env.restore(part(state, "env"))) is not None:
            self._x, self._episode_begins[:] = self._encode(obs), True
        for index, grid in enumerate(self.grids):
            grid.restore(part(state, str(index)))

    def _arrays(self) -> State:
        tallies = {"totals": self._totals, "counts": self._counts}
        return tallies | {"x": self._x, "episode_begins": self._episode_begins}

    def _take_step(self, first_uniform: float, uniform: float) -> None:
        predicts, size = self._agent.predicts, len(self.grids[0].thetas)
        grids = [  # each with the copies of the environment that it meets
            (grid, slice(0, 1) if predicts else slice(index * size, (index + 1) * size))
            for index, grid in enumerate(self.grids)
        ]
        actions = np.concatenate([grid.act(self._x[own], first_uniform) for grid, own in grids])
        if predicts:
            actions = np.array([int(uniform * self._env.spec.actions)])
        # A diverged cell may be left without an action.
        step = self._env.step(np.maximum(actions, 0))

        features = np.asarray(step.features, float)
        rewards = features @ self._w
        signal = features if self._agent.successor_features else rewards[:, None].copy()
        discount = np.where(step.terminated, 0.0, self._gamma)
        ended, next_x = step.terminated | step.truncated, self._encode(step.final_obs)
        for grid, own in grids:
            grid.learn(
                Steps(*(x[own] for x in (self._x, signal, discount, next_x, ended))), uniform
            )
        self._x = self._encode(step.obs) if ended.any() else next_x

        self._totals += self._errors() if predicts else rewards
        self._counts += 1 if predicts else self._episode_begins
        self._episode_begins[:] = ended

    def _errors(self) -> Array:
        """Each cell's root mean square error over the states."""
        thetas = np.concatenate([grid.thetas[:, :, 0] for grid in self.grids])
        errors = self._value_w @ thetas @ self._states_x.T - self._true_values
        root_mean_square: Array = np.sqrt(np.square(errors).mean(axis=1))
        return root_mean_square

    def _encode(self, obs: Array) -> Array:
        obs = np.ascontiguousarray(obs, float)
        if self._basis.grid == 0 and not (np.all(obs.sum(1) == 1) and np.all(obs == (obs == 1))):
            raise SfrlError(
                "A tabular basis without a size needs one-hot observations, and these are not. "
                "Set agent.basis.size to cut each observed value into that many cells."
            )
        x = np.empty((len(obs), self._basis.length))
        encode_each(self._basis, obs, x)
        return x


class StudyTrainer(ThreadedTrainer[StudyRun]):
    """Every combination of method, λ and step size learns the task w [feature] from scratch."""

    def __init__(
        self,
        agent: StudySettings,
        env: EnvSettings,
        *,
        gamma: float,
        seeds: Sequence[int],
        steps: int,
        w: Array,
        threads: int = 1,
    ) -> None:
        w = np.array(w, float)
        runs = [StudyRun(agent, env, float(gamma), seed, w, len(seeds)) for seed in seeds]
        super().__init__(runs, steps, threads)
        self._agent = agent

    def performance(self) -> Array:
        """[run, method, λ, step size] over all of training so far, NaN where a cell diverged.

        An episode that is still under way counts with the reward that it has so far.
        """
        shape = (-1, len(self._agent.methods), len(self._agent.lams), len(self._agent.step_sizes))
        return np.stack([run.performance() for run in self._runs]).reshape(shape)

    def close(self) -> None:
        for run in self._runs:
            run.close()

    def divergence_message(self) -> str:
        return (
            "The weights diverged in every cell. The step sizes are too large for this basis: "
            f"lower agent.step_sizes={list(self._agent.step_sizes)}."
        )

    def metrics(self) -> dict[str, Array]:
        """Each run's best cell, over all of training so far."""
        cells = self.performance().reshape(len(self._runs), -1)
        best = (np.fmin if self._agent.predicts else np.fmax).reduce(cells, axis=1)
        return {
            f"train/best_{self._agent.measure}": best,
            "train/diverged_cells": np.isnan(cells).sum(1),
        }

"""A trained run as users meet it: NumPy in, NumPy out."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from sfrl.core import gpi
from sfrl.core.errors import SfrlError
from sfrl.core.fit import TaskFit, fit_weights
from sfrl.core.state import Array


def checked(name: str, values: ArrayLike, *shapes: tuple[int | None, ...]) -> Array:
    """`values` as finite float32 with one of `shapes`, in which None is any length."""
    array = np.asarray(values).astype(np.float32, order="C")
    if not any(
        len(shape) == array.ndim
        and all(size in (None, got) for size, got in zip(shape, array.shape, strict=True))
        for shape in shapes
    ):
        expected = " or ".join(str(list(shape)).replace("None", "batch") for shape in shapes)
        raise SfrlError(f"{name} has shape {list(array.shape)}, but must be {expected}")
    if not np.isfinite(array).all():
        raise SfrlError(f"{name} holds NaN or infinity")
    return array


class Policy(ABC):
    """A library of successor features that acts on any task by GPI."""

    weights: Array
    """[head, feature] each head's own task."""
    obs_size: int
    actions: int
    has_psi = True
    learned_features = False
    ridge = 0.0
    """The default penalty of `fit_task`."""

    @abstractmethod
    def _psi(self, obs: Array) -> Array:
        """`psi` of checked observations."""

    def _q(self, obs: Array, w: Array) -> Array:
        return gpi.q_values(self._psi(obs), w)

    def _features(self, obs: Array, action: Array, next_obs: Array) -> Array:
        raise SfrlError("this run's φ comes from its environment: pass it as features=")

    def psi(self, obs: ArrayLike) -> Array:
        """ψ [batch, head, action, feature] of `obs` [batch, obs], in φ's units."""
        return self._psi(self._batch("obs", obs))

    def q(self, obs: ArrayLike, w: ArrayLike) -> Array:
        """Every head's values [batch, head, action] for w, [feature] or [batch, feature]."""
        batch, width = self._batch("obs", obs), self.weights.shape[1]
        return self._q(batch, checked("w", w, (width,), (len(batch), width)))

    def act(self, obs: ArrayLike, w: ArrayLike) -> Array:
        """Greedy GPI actions [batch] for w, [feature] or [batch, feature]."""
        return gpi.improve(self.q(obs, w))[0]

    def features(self, obs: ArrayLike, action: ArrayLike, next_obs: ArrayLike) -> Array:
        """The learned φ̃ [batch, feature] of transitions."""
        batch = self._batch("obs", obs)
        actions = checked("action", action, (len(batch),))
        if not np.isin(actions, np.arange(self.actions)).all():
            raise SfrlError(f"action must hold whole numbers from 0 to {self.actions - 1}")
        following = checked("next_obs", next_obs, batch.shape)
        return self._features(batch, actions.astype(np.int64), following)

    def fit_task(
        self,
        reward: ArrayLike,
        *,
        features: ArrayLike | None = None,
        obs: ArrayLike | None = None,
        action: ArrayLike | None = None,
        next_obs: ArrayLike | None = None,
        ridge: float | None = None,
    ) -> TaskFit:
        """Fit a w to rewards [sample]: from `features` if φ is given, else from the transitions."""
        if obs is not None and action is not None and next_obs is not None and features is None:
            features = self.features(obs, action, next_obs)
        elif self.learned_features:
            raise SfrlError("this run learned its φ: pass obs=, action= and next_obs= alone")
        elif features is None:
            raise SfrlError("pass each reward's φ as features=")
        phi = checked("features", features, (None, self.weights.shape[1]))
        if len(phi) == 0:
            raise SfrlError("fitting a task needs at least one reward")
        rewards = checked("reward", reward, (len(phi),))
        return fit_weights(phi, rewards, self.ridge if ridge is None else ridge)

    def _batch(self, name: str, obs: ArrayLike) -> Array:
        """One observation [obs] counts as a batch of one."""
        array = checked(name, obs, (None, self.obs_size), (self.obs_size,))
        return array.reshape(-1, self.obs_size)

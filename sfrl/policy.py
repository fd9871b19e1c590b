"""A trained run as users meet it: arrays or tensors in, NumPy out."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sfrl.core import gpi, spaces
from sfrl.core.arguments import checked, on_host
from sfrl.core.errors import SfrlError
from sfrl.core.gpi import Offer
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.task_fitting import TaskFitting
from sfrl.envs.base import EnvSettings
from sfrl.tasks.lists import parse_task

if TYPE_CHECKING:
    from torch import nn

ONLY_STORED_HEADS = "only agent=usfa has a policy for any task, and so can take candidates"

Task = ArrayLike | Mapping[str, float]
"""Weights [feature] or [batch, feature], a feature's name, or {name: weight}."""


class Policy(TaskFitting):
    """A library of successor features that acts on any task by GPI."""

    obs_size: int
    obs_shape: tuple[int, ...] | None = None
    """An observation's own shape, which is taken as well as the flat one."""
    actions: int
    joints: tuple[int, ...] = ()
    has_psi = True
    environment: Spec | EnvSettings
    """Its spec or, where the run recorded none, the settings that can find it."""

    @property
    def spec(self) -> Spec:
        """The environment's spaces and feature names."""
        if not isinstance(self.environment, Spec):
            self.environment = self.environment.spec()
        return self.environment

    @abstractmethod
    def _psi(self, obs: Array) -> Array:
        """`psi` of checked observations."""

    def _q(self, obs: Array, w: Array) -> Array:
        return gpi.q_values(self._psi(obs), w)

    def psi(self, obs: ArrayLike) -> Array:
        """ψ [batch, head, action, feature] of `obs` [batch, obs], in φ's units."""
        return self._psi(self._batch("obs", obs))

    def q(self, obs: ArrayLike, w: Task) -> Array:
        """Every head's values [batch, head, action] for the task w."""
        batch, width = self._batch("obs", obs), self.weights.shape[1]
        return self._q(batch, checked("w", self._vector(w), (width,), (len(batch), width)))

    def head_q(self, obs: Array, w: Array, heads: Array) -> Array:
        """The values [batch, action] of one of `heads` [batch] each, for w [batch, feature]."""
        q: Array = self.q(obs, w)[np.arange(len(heads)), heads]
        return q

    def choose(self, q: Array, w: Task) -> Array:
        """The GPI rule: actions [batch] from every head's values [batch, head, action] for w."""
        return gpi.improve(q)

    def on_offer(self, q: Array) -> Offer:
        """What GPI chooses among, given every head's values [batch, head, action]."""
        return Offer(q)

    def act(self, obs: ArrayLike, w: Task) -> Array:
        """The numbers [batch], or [batch, joint], of the greedy actions for the task w."""
        offer = self.on_offer(self.q(obs, w))
        return offer.take(self.choose(offer.q, w))

    def predict(self, obs: Any, w: Task) -> Any:
        """One observation as the environment gives it, to the action that its `step` takes."""
        space = self.spec.observation_space
        try:
            flat = spaces.flattener(space)(on_host(obs))
        except (TypeError, ValueError, IndexError, KeyError) as error:
            raise SfrlError(f"obs is not one observation of {space}: {error!r}") from None
        (action,) = self.act(flat, w)
        return self.spec.action_table[action]

    def with_candidates(self, tasks: Sequence[Task] | Array, own: bool = True) -> "Policy":
        """A copy that acts by GPI over the policies of `tasks` and, if `own`, over w's own."""
        raise SfrlError(ONLY_STORED_HEADS)

    def module(self) -> "nn.Module":
        """`psi` as a PyTorch module of its own, from [batch, obs] to a tensor."""
        raise SfrlError("only a deep agent's ψ is a PyTorch module: use policy.psi or policy.q")

    def _transitions(
        self, obs: ArrayLike, action: ArrayLike, next_obs: ArrayLike
    ) -> tuple[Array, Array, Array]:
        batch = self._batch("obs", obs)
        choices = np.array(self.joints or self.actions)
        actions = checked("action", action, (len(batch), *choices.shape))
        if not ((actions % 1 == 0) & (actions >= 0) & (actions < choices)).all():
            raise SfrlError(f"action must hold whole numbers from 0 to {choices - 1}")
        following = checked("next_obs", self._batch("next_obs", next_obs), batch.shape)
        return batch, actions.astype(np.int64), following

    def _vector(self, w: Task) -> ArrayLike:
        if not isinstance(w, str | Mapping):
            return w
        if self.learned_features:
            raise SfrlError("learned features have no names: get a task's w from fit_task")
        return parse_task(w, self.spec.feature_names, "w")[1]

    def _batch(self, name: str, obs: ArrayLike) -> Array:
        """One observation [obs] counts as a batch of one."""
        shapes = dict.fromkeys([(self.obs_size,), self.obs_shape or (self.obs_size,)])
        array = checked(name, obs, *((None, *shape) for shape in shapes), *shapes)
        return array.reshape(-1, self.obs_size)

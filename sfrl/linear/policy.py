"""A trained four-room agent as plain NumPy."""

from functools import cached_property

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.samples import Samples
from sfrl.core.state import Array, State
from sfrl.envs.four_room.floor_plan import SPEC, ends_episode
from sfrl.linear.bases import features_of, room_basis
from sfrl.linear.feature_model import feature_model, learned_features_of
from sfrl.linear.settings import TransferSettings
from sfrl.policy import Policy

ALIKE = 0.02
"""Sources of reward whose φ̃ differ by less, as objects of one class do, are of one kind."""
RIDGE = 1e-8
"""Without it, what little they differ by would give the kinds that a fit has not met any worth."""


class LinearPolicy(Policy):
    """One run's heads, from the `policy/` part of a TransferTrainer's state.

    The last head is the latest task's. QL and PRQL hold values, not ψ: they give the latest task's
    Q whatever w is asked for.
    """

    obs_size, actions = SPEC.obs_size, SPEC.actions
    environment = SPEC

    def __init__(self, agent: TransferSettings, state: State, run: int) -> None:
        self.has_psi = agent.algorithm == "sfql"
        self.learned_features = agent.learned_features.size is not None
        count = int(state["heads"][run])
        heads = slice(0 if self.has_psi else count - 1, count)
        self.weights = state["w"][run, heads] if self.has_psi else state["task"][run, None]
        self._basis = room_basis(agent)
        # [basis, head, action, feature], so that one product gives ψ with no copy.
        self._thetas = np.ascontiguousarray(state["thetas"][run, heads].transpose(3, 0, 2, 1))
        sigmoid = "sigmoid" in state and bool(state["sigmoid"][run])
        self._model = feature_model(state["feature_weights"][run], state["event_w"][run], sigmoid)
        self.ridge = RIDGE if self.learned_features else 0.0

    def _predictions(self, obs: Array) -> Array:
        return np.tensordot(features_of(self._basis, obs), self._thetas, 1)

    def _psi(self, obs: Array) -> Array:
        if not self.has_psi:
            raise SfrlError("QL and PRQL learn values, not ψ: use policy.q or policy.act")
        return self._predictions(obs)

    def _q(self, obs: Array, w: Array) -> Array:
        return super()._q(obs, w) if self.has_psi else self._predictions(obs)[..., 0]

    def _features(self, obs: Array, action: Array, next_obs: Array) -> Array:
        if not self.learned_features:
            return super()._features(obs, action, next_obs)
        x, next_x = features_of(self._basis, obs), features_of(self._basis, next_obs)
        return learned_features_of(self._model, x, next_x, ends_episode(next_obs))

    def _shows_task(self, samples: Samples) -> bool:
        """Random play soon meets the nearest objects, and they say nothing of the other kinds."""
        if (sources := self._experienced_features) is None:
            return super()._shows_task(samples)
        met, known = (
            np.linalg.matrix_rank(x, ALIKE) for x in (self.seen_features(samples), sources)
        )
        return bool(met >= known)

    @cached_property
    def _experienced_features(self) -> Array | None:
        """It keeps no transitions. φ̃ of each source of reward that it has met stands in."""
        model = self._model
        return None if model.sigmoid or not len(model.inputs) else model.weights[:, model.inputs].T

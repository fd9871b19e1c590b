"""One run's trained networks as a `Policy`."""

import numpy as np
import torch
from torch import Tensor

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array, State, part
from sfrl.deep.encoder import Encoder
from sfrl.deep.execution import resolve_device
from sfrl.deep.network import PsiNetwork, Shape
from sfrl.deep.settings import DeepSettings, DqnSettings, GivenFeatures, LearnedFeatures
from sfrl.deep.tensors import fill
from sfrl.policy import Policy


def build_policy(
    agent: DeepSettings,
    features: GivenFeatures | LearnedFeatures | None,
    state: State,
    run: int,
    device: str = "cpu",
) -> Policy:
    """From a trainer's `policy_state`."""
    own = {name: array[run : run + 1].copy() for name, array in state.items()}
    if isinstance(agent, DqnSettings):
        return DqnPolicy(agent, own, resolve_device(device))
    if isinstance(features, LearnedFeatures):
        return LearnedPolicy(agent, features, own, resolve_device(device))
    return SfdqnPolicy(agent, own, resolve_device(device))


class SfdqnPolicy(Policy):
    def __init__(self, settings: DeepSettings, state: State, device: torch.device) -> None:
        shape = Shape(state["input_mean"].shape[2], *state["offset"].shape[2:])
        self._network, self._device = PsiNetwork(settings, shape, 1, device), device
        fill(self._network.tensors(), state)
        self.weights, self.obs_size, self.actions = state["weights"][0], shape.inputs, shape.actions

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array[None]).to(self._device)

    def _psi(self, obs: Array) -> Array:
        psi: Array = self._network(self._tensor(obs)).cpu().numpy()[0]
        return psi


class LearnedPolicy(SfdqnPolicy):
    learned_features = True

    def __init__(
        self, settings: DeepSettings, features: LearnedFeatures, state: State, device: torch.device
    ) -> None:
        super().__init__(settings, state, device)
        tasks = state["encoder/components"].shape[1]
        self._encoder = Encoder(features, self.obs_size, self.actions, tasks, 1, device)
        fill(self._encoder.tensors(), part(state, "encoder"))
        self.ridge = features.ridge

    def _features(self, obs: Array, action: Array, next_obs: Array) -> Array:
        inputs = map(self._tensor, (obs, action[:, None], next_obs))
        features: Array = self._encoder(*inputs).cpu().numpy()[0]
        return features


class DqnPolicy(SfdqnPolicy):
    """`q` has a single head."""

    has_psi = False

    def __init__(self, settings: DeepSettings, state: State, device: torch.device) -> None:
        super().__init__(settings, state, device)
        self._goal_map = state["goal_map"][0]
        self.obs_size -= self._goal_map.shape[1]

    def _psi(self, obs: Array) -> Array:
        raise SfrlError("a DQN has no successor features: use policy.q or policy.act")

    def _q(self, obs: Array, w: Array) -> Array:
        goal = np.broadcast_to(w @ self._goal_map, (len(obs), self._goal_map.shape[1]))
        return super()._psi(np.concatenate([obs, goal], axis=1))[..., 0]

"""One run's trained agent as a `Policy`."""

from collections.abc import Sequence
from copy import copy, deepcopy

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from sfrl.core.arguments import checked
from sfrl.core.errors import SfrlError
from sfrl.core.gpi import Offer, directions
from sfrl.core.slope import slope_toward_peak
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.deep.actions import PerJoint
from sfrl.deep.agents.base import Agent
from sfrl.deep.features.given import Features
from sfrl.deep.features.learned import FeatureLearner
from sfrl.deep.tensors import tensors_of
from sfrl.policy import Policy, Task

TRAINING_ONLY = ("target", "progress")


def policy_tensors(agent: Agent, features: Features) -> dict[str, Tensor]:
    """All that a policy is made of. Along its first axis, each tensor splits into the runs."""
    own = {
        name: x for name, x in tensors_of(agent).items() if name.split(".")[0] not in TRAINING_ONLY
    }
    return own | {f"features.{name}": x for name, x in tensors_of(features).items()}


class DeepPolicy(Policy):
    def __init__(self, agent: Agent, phi: Features, spec: Spec, device: torch.device) -> None:
        """It takes over one run's `sfrl.deep.snapshots.acting_parts`."""
        self.agent, self._phi = agent, phi
        self.agent.for_one_run()
        self.weights = self._array(self.agent.weights).copy()
        self._device, self.environment, self.joints = device, spec, spec.joints
        self.obs_size, self.actions, self.has_psi = spec.obs_size, spec.actions, self.agent.has_psi
        if isinstance(spec.observation_space, spaces.Box):
            self.obs_shape = spec.observation_space.shape
        self.learned_features, self.ridge = self._phi.learns_phi, self._phi.ridge
        self.prior = self._phi.prior_of(0)

    def with_candidates(self, tasks: Sequence[Task] | Array, own: bool = True) -> Policy:
        policy, width = copy(self), self.weights.shape[1]
        policy.weights = np.array([checked("a task", self._vector(w), (width,)) for w in tasks])
        if not len(policy.weights):
            raise SfrlError("with_candidates needs at least one task")
        policy.agent = deepcopy(self.agent)
        policy.agent.offer(self._tensor(policy.weights), own)
        return policy

    def module(self) -> nn.Module:
        self._require_psi()
        return PsiModule(deepcopy(self.agent))

    @torch.inference_mode()
    def on_offer(self, q: Array) -> Offer:
        if not isinstance(actions := self.agent.actions, PerJoint):
            return Offer(q)
        return Offer(*map(self._array, actions.candidates(self._tensor(q))))

    @torch.inference_mode()
    def choose(self, q: Array, w: Task) -> Array:
        own, width = None, self.weights.shape[1]
        if self.agent.settings.trusts_own_heads:
            tasks = checked("w", self._vector(w), (width,), (len(q), width)).reshape(-1, width)
            own = self._tensor(self.own_heads(tasks)[:, None])
        actions: Array = self._array(self.agent.gpi_or_own(self._tensor(q), own)).argmax(-1)
        return actions

    @torch.inference_mode()
    def head_q(self, obs: Array, w: Array, heads: Array) -> Array:
        arrays = self._batch("obs", obs), w, self.q(obs, w), heads[:, None]
        return self._array(self.agent.head_values(*map(self._tensor, arrays)))

    @torch.inference_mode()
    def _psi(self, obs: Array) -> Array:
        self._require_psi()
        return self._array(self.agent.psi(self._tensor(obs)))

    @torch.inference_mode()
    def _q(self, obs: Array, w: Array) -> Array:
        told = self.agent.describe(self._tensor(w.reshape(-1, w.shape[-1])))
        return self._array(self.agent.values(self._tensor(obs), told.expand(-1, len(obs), -1)))

    @torch.inference_mode()
    def _features(self, obs: Array, action: Array, next_obs: Array) -> Array:
        if not self.learned_features:
            return super()._features(obs, action, next_obs)
        return self._array(self._phi(*map(self._tensor, (obs, action, next_obs))))

    @torch.inference_mode()
    def _guided(self, w: Array, reward: Array) -> Array:
        phi, features = self._phi, self._experienced_features
        if not isinstance(phi, FeatureLearner) or not phi.settings.slope or features is None:
            return w
        assert self.experience
        sample = self.experience.thinned(len(features))
        places = self._array(phi.place(*map(self._tensor, sample[:3])))
        return w + phi.settings.slope * slope_toward_peak(w, reward, features, places)

    def own_heads(self, tasks: Array) -> Array:
        """[task] the head whose own task each of `tasks` [task, feature] is, or −1."""
        is_own = (np.abs(directions(tasks)[:, None] - directions(self.weights)) < 1e-6).all(2)
        return np.where(is_own.any(1), is_own.argmax(1), -1)

    def _require_psi(self) -> None:
        if not self.has_psi:
            raise SfrlError("a DQN has no successor features: use policy.q or policy.act")

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array[None]).to(self._device)

    @staticmethod
    def _array(tensor: Tensor) -> Array:
        array: Array = tensor.cpu().numpy()[0]
        return array


class PsiModule(nn.Module):
    """From observations [batch, *obs] to ψ [batch, head, action, feature]."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent.requires_grad_(True)
        self.eval()

    def forward(self, obs: Tensor) -> Tensor:
        return self.agent.psi(obs.flatten(1).unsqueeze(0)).squeeze(0)

"""Runs that act side by side in evaluation, with no weight leaving the device."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array
from sfrl.deep.agents.base import Agent, of_task
from sfrl.deep.policy import DeepPolicy
from sfrl.deep.uploads import upload


class DeepTeam:
    """See `sfrl.evaluation.team.Team`. `agent` holds the runs of all the `members`."""

    def __init__(self, agent: Agent, members: Sequence[DeepPolicy]) -> None:
        self._agent, self.members = agent, members

    @torch.inference_mode()
    def actor(self, weights: Array, heads: Array | None) -> Callable[[Array, Array], Array]:
        agent, own = self._agent, None
        w = self._tensor(weights)
        told = agent.describe(w)
        alone = None if heads is None else self._tensor(heads[..., None])
        if heads is None and agent.settings.trusts_own_heads:
            pairs = zip(self.members, weights, strict=True)
            own = self._tensor(np.stack([x.own_heads(tasks)[:, None] for x, tasks in pairs]))

        @torch.inference_mode()
        def act(observations: Array, tasks: Array) -> Array:
            obs, task = self._tensor(observations).float(), self._tensor(tasks)
            q = agent.values(obs, of_task(told, task))
            if alone is not None:
                q = agent.head_values(obs, of_task(w, task), q, of_task(alone, task))
                return agent.actions.greedy(q).cpu().numpy()
            rule = partial(agent.gpi_or_own, own=None if own is None else of_task(own, task))
            return agent.actions.improve(q, rule).cpu().numpy()

        return act

    def _tensor(self, array: Array) -> Tensor:
        return upload(torch.from_numpy(array), self._agent.weights.device)

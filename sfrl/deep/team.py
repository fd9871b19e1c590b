"""Runs that act side by side in evaluation, with no weight leaving the device."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from sfrl.core.experience import Experience
from sfrl.core.state import Array
from sfrl.deep.acting import gpi_values, head_values
from sfrl.deep.agents.base import Agent, of_task
from sfrl.deep.devices import upload
from sfrl.deep.features.given import Features
from sfrl.deep.plan import Plan
from sfrl.deep.policy import DeepPolicy, acting_parts, policy_tensors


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
                q = head_values(agent, obs, of_task(w, task), q, of_task(alone, task))
                return agent.actions.greedy(q).cpu().numpy()
            rule = partial(gpi_values, agent, own=None if own is None else of_task(own, task))
            return agent.actions.improve(q, rule).cpu().numpy()

        return act

    def _tensor(self, array: Array) -> Tensor:
        return upload(torch.from_numpy(array), self._agent.weights.device)


class Snapshots:
    """Makes policies from the `policy_tensors` of a plan's runs, which are on `device`."""

    def __init__(self, plan: Plan, device: torch.device, experience: Experience) -> None:
        self._plan, self._device, self._experience = plan, device, experience

    def policy(self, tensors: dict[str, Tensor], run: int) -> DeepPolicy:
        """A copy of one run."""
        runs, parts = len(self._plan.seeds), deepcopy(self._one_run)
        for name, tensor in policy_tensors(*parts).items():
            tensor.copy_(tensors[name] if runs == 1 else tensors[name].chunk(runs)[run])
        policy = DeepPolicy(*parts, self._plan.spec, self._device)
        policy.experience = self._experience.of(run)
        policy.ending_gamma = self._plan.gamma if self._plan.task_kwargs else None
        return policy

    def team(self, tensors: dict[str, Tensor], runs: range) -> DeepTeam:
        """Of one run, or of all if they `are_alike`. The next such team overwrites that one."""
        members = [self.policy(tensors, run) for run in runs]
        if len(members) == 1:
            return DeepTeam(members[0].agent, members)
        for name, tensor in policy_tensors(*self._all_runs).items():
            tensor.copy_(tensors[name])
        return DeepTeam(self._all_runs[0], members)

    @property
    def are_alike(self) -> bool:
        """Whether no run's policy has a shape of its own, as when SFOLS drops heads."""
        return type(self._one_run[0]).for_one_run is Agent.for_one_run

    @cached_property
    def _one_run(self) -> tuple[Agent, Features]:
        return self._parts(self._plan.seeds[:1])

    @cached_property
    def _all_runs(self) -> tuple[Agent, Features]:
        return self._parts(self._plan.seeds)

    def _parts(self, seeds: tuple[int, ...]) -> tuple[Agent, Features]:
        blueprint = replace(self._plan.blueprint, seeds=seeds)
        return acting_parts(blueprint, self._plan.features, self._device)

"""One run's policy, or a team, from the tensors of all runs: saved ones, or a trainer's."""

from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from sfrl.core.experience import Experience
from sfrl.core.gpi import Values
from sfrl.core.state import State
from sfrl.deep.agents.base import Agent, Blueprint, build_agent
from sfrl.deep.features.given import Features, build_features
from sfrl.deep.features.settings import FeatureSettings
from sfrl.deep.plan import Plan
from sfrl.deep.policy import DeepPolicy, policy_tensors
from sfrl.deep.team import DeepTeam
from sfrl.deep.tensors import fill


def acting_parts(
    blueprint: Blueprint, features: FeatureSettings, device: torch.device
) -> tuple[Agent, Features]:
    """What holds a policy's tensors, yet to be filled."""
    agent, phi = build_agent(blueprint), build_features(features, blueprint)
    del agent.target
    for module in (agent, phi):
        module.requires_grad_(False).eval().to(device)
    return agent, phi


def _of_run(x: Values, run: int, runs: int) -> Values:
    """One run's stretch of the first axis. With a single run, a user's tensor need have none."""
    return x if runs == 1 else x[run * len(x) // runs : (run + 1) * len(x) // runs]


def saved_policy(
    blueprint: Blueprint, features: FeatureSettings, state: State, run: int, device: torch.device
) -> DeepPolicy:
    """`state` holds the `policy_tensors` of all the blueprint's seeds."""
    runs = len(blueprint.seeds)
    parts = acting_parts(replace(blueprint, seeds=(blueprint.seeds[run],)), features, device)
    fill(policy_tensors(*parts), {name: _of_run(x, run, runs) for name, x in state.items()})
    return DeepPolicy(*parts, blueprint.spec, device)


class Snapshots:
    """Makes policies from the `policy_tensors` of a plan's runs, which are on `device`."""

    def __init__(self, plan: Plan, device: torch.device, experience: Experience) -> None:
        self._plan, self._device, self._experience = plan, device, experience

    def policy(self, tensors: dict[str, Tensor], run: int) -> DeepPolicy:
        """A copy of one run."""
        runs, parts = len(self._plan.seeds), deepcopy(self._one_run)
        for name, tensor in policy_tensors(*parts).items():
            tensor.copy_(_of_run(tensors[name], run, runs))
        policy = DeepPolicy(*parts, self._plan.spec, self._device)
        policy.experience = self._experience.of(run)
        policy.ending_gamma = self._plan.env.ending_gamma(self._plan.gamma)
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

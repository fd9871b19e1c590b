"""The parts that a trainer is handed, and how a plan builds the usual ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from sfrl.core.actions import has_polynomials
from sfrl.core.exploration import Explorer
from sfrl.core.streams import Uniforms, spawn_seeds
from sfrl.deep.agents.base import Agent, build_agent
from sfrl.deep.collector import Collector
from sfrl.deep.features.given import Features, build_features
from sfrl.deep.plan import Plan
from sfrl.deep.replay.frames import FrameReplay
from sfrl.deep.replay.priorities import PrioritisedSampler
from sfrl.deep.replay.samplers import RecentSampler, Sampler, UniformSampler
from sfrl.deep.replay.storage import Replay
from sfrl.envs.base import BatchEnv
from sfrl.envs.gym.tasks import TaskCopies
from sfrl.tasks.schedules import Drawn, Fixed, InTurn, Schedule, Together


@dataclass(frozen=True)
class Parts:
    agent: Agent
    features: Features
    replay: Replay
    sampler: Sampler
    collector: Collector | None  # None where nothing is played

    @classmethod
    def of(cls, plan: Plan, device: torch.device | str) -> Self:
        blueprint, device = plan.blueprint, torch.device(device)
        replay = _replay(plan, device)
        return cls(
            agent=build_agent(blueprint).to(device),
            features=build_features(plan.features, blueprint).to(device),
            replay=replay,
            sampler=_sampler(plan, replay),
            collector=_collector(plan) if plan.total_steps else None,
        )


def _replay(plan: Plan, device: torch.device) -> Replay:
    sizes = plan.replay_length, len(plan.seeds), plan.agent.envs
    if plan.layout.images:
        return FrameReplay(plan.columns, *sizes, device, plan.layout, plan.env.stacked_frames())
    return Replay(plan.columns, *sizes, device)


def _sampler(plan: Plan, replay: Replay) -> Sampler:
    agent = plan.agent
    if agent.priority:
        return PrioritisedSampler(replay, plan.seeds, agent.batch, agent.priority)
    if agent.recency:
        return RecentSampler(replay, plan.seeds, agent.batch, agent.recency)
    return UniformSampler(replay, plan.seeds, agent.batch)


def _collector(plan: Plan) -> Collector:
    # A grown library must not repeat the episodes and noise that it came with.
    seeds = spawn_seeds(plan.seeds, f"env {plan.stored_steps}", plan.agent.envs)
    schedule = _schedule(plan)
    settings = plan.env
    if plan.time_limit:
        settings = settings.model_copy(update={"time_limit": plan.time_limit})
    if plan.task_kwargs:
        env: BatchEnv = TaskCopies(
            settings, plan.task_kwargs, schedule.task.ravel(), seeds, plan.gamma
        )
    else:
        env = settings.build(seeds)
    sizes = plan.agent.envs, plan.spec.choices, plan.agent.hold
    nearby = plan.agent.nearby and has_polynomials(plan.spec.action_space, plan.spec.joints)
    explorer = Explorer(plan.seeds, f"explore {plan.stored_steps}", *sizes, nearby)
    return Collector(env, schedule, explorer, plan.gamma, len(plan.seeds))


def _schedule(plan: Plan) -> Schedule:
    pool = plan.agent.pool_size(len(plan.tasks))
    if pool > len(plan.tasks) and not plan.features.from_rewards:
        return Drawn(pool, Uniforms(plan.seeds, "task", plan.agent.envs))
    shares = np.ones(len(plan.tasks)) if plan.shares is None else plan.shares
    if plan.task_kwargs:
        return Fixed(shares, len(plan.seeds), plan.agent.envs)
    if plan.agent.order == "in_turn":
        return InTurn(shares, plan.schedule)
    sampling_steps = plan.warmup if plan.features.from_rewards else 0
    return Together(shares, plan.schedule, len(plan.seeds), plan.agent.envs, sampling_steps)

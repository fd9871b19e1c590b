"""SFDQN's and DQN's training: act, store, learn."""

import time

import numpy as np
import torch
from torch import Tensor

from sfrl.core.errors import SfrlError
from sfrl.core.fit import fit_weights
from sfrl.core.state import Array, State, nest, part
from sfrl.core.streams import Uniforms, generator
from sfrl.core.trainer import SLICE_SECONDS
from sfrl.deep.agents import Dqn, Sfdqn
from sfrl.deep.collector import Collector
from sfrl.deep.encoder import Encoder
from sfrl.deep.execution import resolve_device, wrap
from sfrl.deep.learner import Agent, Learner
from sfrl.deep.lookahead import Lookahead
from sfrl.deep.network import PsiNetwork
from sfrl.deep.plan import Plan
from sfrl.deep.policy import build_policy
from sfrl.deep.replay import Replay, Transitions
from sfrl.deep.settings import DqnSettings, Execution, LearnedFeatures, SfdqnSettings
from sfrl.deep.tensors import fill, to_state
from sfrl.policy import Policy
from sfrl.tasks.library import blend

UPDATES_PER_CHECK = 100


class DeepTrainer:
    """Trains one agent per seed, all in the same tensors. See `sfrl.core.trainer.Trainer`."""

    def __init__(self, plan: Plan, device: str = "auto", execution: Execution = "eager") -> None:
        self.plan, self.device = plan, resolve_device(device)
        runs, settings = len(plan.seeds), plan.agent
        self.collector = Collector(plan)
        self.replay = Replay(plan.replay_length, runs, settings.envs, plan.columns, self.device)
        self.agent = self._build_agent()
        self.learner = Learner(self.agent, self.replay, settings, plan.returns)
        self.encoder: Encoder | None = None
        if isinstance(plan.features, LearnedFeatures):
            sizes = plan.spec.obs_size, plan.spec.actions, len(plan.tasks)
            self.encoder = Encoder(plan.features, *sizes, runs, self.device)

        if execution == "compile":  # which cannot trace the fused Adam kernel
            self.learner.descend = torch.compiler.disable(self.learner.descend)
        self._greedy = wrap(self.agent.greedy, execution, self.device)
        self._update = wrap(self.learner.update, execution, self.device)
        self._draws = Uniforms(plan.seeds, "sample", settings.batch)
        self._lookahead: Lookahead | None = None
        if plan.lookahead > 1 and execution == "eager" and self.device.type == "cpu":
            self._lookahead = Lookahead(plan, self.learner, self.replay, self._draws)
        self._last_good = self.agent.network.mlp.zeros_like()
        self.adopt_weights()
        self.diverged = np.zeros(runs, bool)
        self.updates = self._updates_reported = 0

    @property
    def step(self) -> int:
        return self.collector.step

    @property
    def offline_left(self) -> int:
        return max(0, self.plan.offline_updates - self.updates)

    def adopt_weights(self) -> None:
        """Start from the network's weights as they are now."""
        for copy in (self.learner.target, self._last_good):
            copy.flat.copy_(self.agent.network.mlp.flat)

    def train(self) -> None:
        """Run to the end of the plan."""
        while (self.offline_left or self.step < self.plan.total_steps) and not self.diverged.all():
            self.advance(self.plan.total_steps)

    def policy(self, run: int = 0) -> Policy:
        """A copy of one run's policy as it stands."""
        plan = self.plan
        return build_policy(plan.agent, plan.features, self.policy_state(), run, str(self.device))

    @torch.inference_mode()
    def advance(self, limit: int) -> None:
        plan = self.plan
        deadline, limit = time.perf_counter() + SLICE_SECONDS, min(limit, plan.total_steps)
        while time.perf_counter() < deadline and not self.diverged.all():
            if self.offline_left:
                self._learn()
            elif self.step >= limit:
                break
            elif self.step < plan.warmup:
                self._collect(np.zeros_like(self.collector.task), epsilon=1.0)
            else:
                obs, task = map(torch.from_numpy, (self.collector.obs, self.collector.task))
                epsilon = self._scheduled(plan.agent.epsilon, plan.agent.epsilon_final)
                self._collect(self._greedy(obs, task).cpu().numpy(), epsilon)
                for _ in range(plan.agent.updates):
                    self._learn()

    def _collect(self, greedy: Array, epsilon: float) -> None:
        step = self.collector.play(greedy, epsilon)
        if self.encoder:
            # The environment's φ stops here. A fit of the encoder recomputes all that are stored.
            inputs = (self._tensor(x) for x in (step.obs, step.action, step.next_obs))
            step = step._replace(features=self.encoder(*inputs).cpu().numpy())
        self.replay.add(step)
        if self.step in self.plan.fit_steps:
            self._fit_to_replay()

    def _scheduled(self, start: float, final_share: float) -> float:
        progress = min(1, self.updates / self.plan.scheduled_updates)
        return start * (1 - progress * (1 - final_share))

    def _learn(self) -> None:
        settings = self.plan.agent
        lr = torch.scalar_tensor(self._scheduled(settings.lr, settings.lr_final))
        if self._lookahead:
            self.learner.fit(self._lookahead.examples(self.updates), lr)
        else:
            self._update(self.replay.draw(self._draws[self.updates]), lr)
        self.updates += 1
        if settings.target_every > 1 and self.updates % settings.target_every == 0:
            self.learner.move_target()
        if self.updates % UPDATES_PER_CHECK == 0:
            self._freeze_diverged()

    def _fit_to_replay(self) -> None:
        """Set all that depends on data: φ̃, the heads' tasks and the network's scales."""
        data = self.replay.contents()
        if self.encoder:
            self.encoder.fit(data, self.plan.seeds)
            data = data._replace(features=self.encoder(data.obs, data.action, data.next_obs))
            if not data.features.isfinite().all():
                raise SfrlError("the learned features went non-finite. Try a lower features.lr.")
            self.replay.overwrite_features(data.features)
        self.set_weights(data)
        if self.step > self.plan.warmup and not self.encoder:
            return  # φ is as it was, so ψ's scales hold
        problem = self.agent.problem(Transitions(*(column.unsqueeze(1) for column in data)))
        self.agent.network.calibrate(problem.inputs[:, 0], problem.features[:, 0], data.discount)

    def set_weights(self, data: Transitions[Tensor]) -> None:
        """Work out the heads' tasks that depend on data: those fitted to rewards, and blends."""
        plan, count = self.plan, len(self.plan.tasks)
        if not (plan.from_rewards or plan.blends):
            return
        ridge = plan.features.ridge if isinstance(plan.features, LearnedFeatures) else 0.0
        for run, weights in enumerate(self.agent.weights):
            features = data.features[run].cpu().numpy()
            task, reward = (x[run, :, 0].cpu().numpy() for x in (data.task, data.reward))
            if plan.from_rewards:
                for index in np.unique(task).astype(int).tolist():
                    fit = fit_weights(features[task == index], reward[task == index], ridge)
                    weights[index] = self._tensor(fit.w)
            if isinstance(plan.agent, SfdqnSettings) and plan.blends:
                sources = weights[:count].cpu().numpy()
                blends = blend(sources, features, plan.blends - 1, plan.agent.blend_repulsion)
                weights[count:] = self._tensor(blends).flatten(0, 1)

    def _freeze_diverged(self) -> None:
        """Keep the weights of sound runs, and hold the others at their last sound weights."""
        network = self.agent.network
        # Weights can still be finite when what they compute is not.
        probe = network(network.input_mean + network.input_scale).flatten(1).square().sum(1)
        self.diverged |= ~(probe + self.learner.squared_error.view(-1)).isfinite().cpu().numpy()
        if not self.diverged.any():
            self._last_good.flat.copy_(network.mlp.flat)
            return
        frozen = torch.from_numpy(self.diverged).to(self.device).view(-1, 1, 1, 1)
        for name, good in self._last_good.tensors().items():
            good.copy_(torch.where(frozen, good, network.mlp.tensors()[name]))

    def metrics(self) -> dict[str, Array]:
        updates, self._updates_reported = self.updates - self._updates_reported, self.updates
        self._freeze_diverged()
        terms = self.plan.agent.batch * self.plan.shape.heads * self.plan.shape.features
        loss = self.learner.squared_error.view(-1).cpu().numpy() / max(1, updates * terms)
        self.learner.squared_error.zero_()
        return {"loss/td": loss} if updates else {}

    def policy_state(self) -> State:
        self._freeze_diverged()
        encoder = to_state(self.encoder.tensors()) if self.encoder else {}
        return to_state(self.agent.tensors() | self._last_good.tensors()) | nest(encoder=encoder)

    def state(self) -> State:
        counts = {"updates": np.array([self.updates, self._updates_reported])}
        return nest(
            policy=self.policy_state(),
            learner=to_state(self._learner_tensors()) | counts | {"diverged": self.diverged},
            replay=self.replay.state(),
            collector=self.collector.state(),
        )

    def restore(self, state: State) -> None:
        policy, learner = part(state, "policy"), part(state, "learner")
        fill(self.agent.tensors(), policy)
        fill(self._last_good.tensors(), policy)
        if self.encoder:
            fill(self.encoder.tensors(), part(policy, "encoder"))
        fill(self._learner_tensors(), learner)
        self.updates, self._updates_reported = learner["updates"].tolist()
        self.diverged = learner["diverged"].copy()
        self.replay.restore(part(state, "replay"))
        self.collector.restore(part(state, "collector"))

    def _learner_tensors(self) -> dict[str, Tensor]:
        optimiser = self.learner.optimiser
        return {
            "target": self.learner.target.flat,
            "adam_mean": optimiser.mean.flat,
            "adam_square": optimiser.square.flat,
            "adam_count": optimiser.count,
            "squared_error": self.learner.squared_error,
        }

    def _build_agent(self) -> Agent:
        plan, runs = self.plan, len(self.plan.seeds)
        network = PsiNetwork(plan.agent, plan.shape, runs, self.device)
        network.mlp.initialise([generator(seed, "network") for seed in plan.seeds])
        network.set_bounds(self._tensor(plan.spec.obs_low), self._tensor(plan.spec.obs_high))
        weights = torch.zeros(runs, plan.heads, plan.width, device=self.device)
        if not plan.from_rewards:
            weights[:, : len(plan.tasks)] = self._tensor(plan.tasks)
        if isinstance(plan.agent, DqnSettings):
            return Dqn(plan.agent, network, weights, self._tensor(plan.goal_map).repeat(runs, 1, 1))
        return Sfdqn(plan.agent, network, weights)

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)

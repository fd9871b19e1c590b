"""A deep agent's training: act, store, learn."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sfrl.core.dataset import Dataset
from sfrl.core.experience import Experience
from sfrl.core.state import Array, State, nest, part
from sfrl.core.trainer import SLICE_SECONDS
from sfrl.deep.devices import resolve_device
from sfrl.deep.divergence import UPDATES_PER_CHECK, LastGood
from sfrl.deep.execution import compiled, resolve_execution, wrap
from sfrl.deep.learner import Learner
from sfrl.deep.notes import unmet_rewards
from sfrl.deep.parts import Parts
from sfrl.deep.plan import Plan
from sfrl.deep.policy import DeepPolicy, policy_tensors
from sfrl.deep.replay.storage import Transitions
from sfrl.deep.scales import COLUMNS, Scales
from sfrl.deep.settings import Execution
from sfrl.deep.snapshots import Snapshots
from sfrl.deep.team import DeepTeam


class DeepTrainer:
    """Trains one agent per seed, all in the same tensors. See `sfrl.core.trainer.Trainer`."""

    def __init__(
        self,
        plan: Plan,
        device: str = "auto",
        execution: Execution = "auto",
        parts: Parts | None = None,
    ) -> None:
        """Without `parts`, it gets those that the plan's settings build on `device`."""
        self._has_users_code = bool(parts or plan.agent.torso or plan.agent.subclass)
        parts, runs = parts or Parts.of(plan, resolve_device(device)), len(plan.seeds)
        self.plan, self.device = plan, parts.replay.device
        execution = resolve_execution(execution, self.device, self._has_users_code)
        self._execution = execution
        self.agent, self.features = parts.agent, parts.features
        self.replay, self.collector = parts.replay, parts.collector
        self.learner = Learner(self.agent, parts.sampler, execution)
        self.experience = Experience(runs)
        self.scales = Scales(runs, plan.layout.vector_size, plan.width)
        self._act = wrap(compiled(self.agent.act, execution), execution, self.device)
        self.set_tasks()
        self.last_good = LastGood(partial(policy_tensors, self.agent, self.features), runs)
        self._snapshots = Snapshots(plan, self.device, self.experience)

    @property
    def step(self) -> int:
        return self.collector.step if self.collector else 0

    @property
    def offline_left(self) -> int:
        return max(0, self.plan.offline_updates - self.learner.updates)

    @property
    def diverged(self) -> Array:
        return self.last_good.diverged

    def train(self) -> None:
        """Run to the end of the plan."""
        while (self.offline_left or self.step < self.plan.total_steps) and not self.diverged.all():
            self.advance(self.plan.total_steps)

    def advance(self, limit: int) -> None:
        plan = self.plan
        deadline, limit = time.perf_counter() + SLICE_SECONDS, min(limit, plan.total_steps)
        devices = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices), torch.enable_grad():
            while time.perf_counter() < deadline and not self.diverged.all():
                if self.offline_left:
                    self._learn()
                elif self.step >= limit:
                    break
                else:
                    self._step()

    def _step(self) -> None:
        updates = self.plan.agent.updates if self.step >= self.plan.warmup else 0
        play = self._choose()
        # A GPU runs these while the host simulates. They give what they would give afterwards.
        while updates and (drawn := self._draw_ahead()) is not None:
            self._learn(drawn)
            updates -= 1
        self._store(play())
        for _ in range(updates):
            self._learn()

    def _choose(self) -> Callable[[], Transitions]:
        """The next step of the copies, ready to be played."""
        collector, settings = self.collector, self.plan.agent
        assert collector
        scouts = settings.scouts * max(0, 1 - 2 * self._progress())
        if self.step < self.plan.warmup:
            shape = *collector.schedule.task.shape, *self.plan.spec.action_shape
            return partial(collector.play, np.zeros(shape, np.int64), 1.0, scouts)
        self._seed_torch("acting")
        with torch.no_grad():
            greedy = self._act(*map(torch.from_numpy, (collector.obs, collector.schedule.task)))
        epsilon = self._scheduled(settings.epsilon, settings.epsilon_final)
        return partial(collector.play, greedy.cpu().numpy(), epsilon, scouts)

    def _draw_ahead(self) -> Tensor | None:
        """The next update's draw, if nothing in that update depends on the step to be played."""
        plan = self.plan
        if self.device.type == "cpu" or self._has_users_code or plan.agent.normalise:
            return None
        step = self.step + plan.agent.envs
        return None if step in plan.fit_steps or step in plan.review_steps else self.learner.ahead()

    def _store(self, step: Transitions) -> None:
        self.experience.add(step)
        step = self.features.seen(step, self.plan.tasks)
        self.replay.add(step)
        if self.features.learns_phi:  # whose scales move only when it is fitted
            self.features.label(self.replay)
        elif self.plan.agent.normalise:
            vector = self.plan.layout.vector(step["obs"])
            self.scales.add(vector, step["features"], step["discount"])
        if self.step in self.plan.fit_steps:
            if self.features.learns_phi:
                self.features.fit(self.replay, self._execution)
                self.scales.start_from(*map(self.replay.stored, COLUMNS))
            self.set_tasks()
        if self.step >= self.plan.warmup:
            self._rescale()
        for number, review_step in enumerate(self.plan.review_steps):
            if review_step == self.step:
                self.agent.review(self.replay, number)

    def _learn(self, drawn: Tensor | None = None) -> None:
        self._seed_torch("learning")
        lr = self._scheduled(self.plan.agent.lr, self.plan.agent.lr_final)
        self.learner.learn(lr, self._progress(), drawn)
        if self.learner.updates % UPDATES_PER_CHECK == 0:
            self.last_good.diverged = self._unsound()
            self.last_good.renew()

    def load(self, dataset: Dataset) -> None:
        """Start with a dataset in every run's replay, for a plan whose `stored_steps` hold it."""
        plan = self.plan
        steps = dataset.as_played(plan.agent.envs, plan.gamma, len(plan.tasks))
        self.replay.load(steps)
        self.experience.add_steps(steps)
        self.scales.start_from(*map(self.replay.stored, COLUMNS))
        self.set_tasks()
        self._rescale()

    def set_tasks(self) -> None:
        """Tell the agent its tasks, which may depend on what replay holds."""
        self.agent.set_tasks(self.features.weights(self.replay, self.plan.tasks), self.replay)

    def _rescale(self) -> None:
        if self.plan.agent.normalise and (new := self.scales.rescaling(self.device)):
            if self.plan.layout.images and not new.keep_outputs:
                new = new._replace(sample=self.replay.spread("obs", self.plan.sample_size))
            self.agent.rescale(new)

    def _scheduled(self, start: float, final_share: float) -> float:
        return start * (1 - self._progress() * (1 - final_share))

    def _progress(self) -> float:
        return min(1, self.learner.updates / self.plan.scheduled_updates)

    def _seed_torch(self, purpose: str) -> None:
        """So that dropout, or any other noise in a user's code, is the same after a resume."""
        if not self._has_users_code:
            return
        seed = 2 * self.learner.updates + (purpose == "acting")
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` is too slow for every step
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index or 0].manual_seed(seed)

    def _unsound(self) -> Array:
        """[run] whether the loss or the network's outputs have gone non-finite."""
        with torch.no_grad():
            # Weights can still be finite when what they compute is not.
            obs, w = self.replay.spread("obs", 1), self.agent.weights[:, :1]
            probe = self.agent.values(obs, self.agent.describe(w)).flatten(1).double().sum(1)
            total = sum(self.learner.loss_sums.values(), probe)
        unsound: Array = self.diverged | ~total.isfinite().cpu().numpy()
        return unsound

    def metrics(self) -> dict[str, Array]:
        self.last_good.diverged = self._unsound()
        return self.learner.report()

    def notes(self, run: int) -> list[str]:
        """What the user should know of a run, beyond its results."""
        unmet = unmet_rewards(self.plan, self.replay, run, self.features.learns_phi)
        return self.agent.notes(run) + unmet

    def policy(self, run: int = 0) -> DeepPolicy:
        """A copy of one run's policy as it stands."""
        return self._snapshots.policy(self.last_good.tensors(self._unsound()), run)

    def teams(self, together: bool) -> Iterator[DeepTeam]:
        """Every run's policy: `together` where they can be, and else one at a time."""
        tensors, runs = self.last_good.tensors(self._unsound()), len(self.plan.seeds)
        size = runs if together and self._snapshots.are_alike else 1
        return (self._snapshots.team(tensors, range(x, x + size)) for x in range(0, runs, size))

    def policy_state(self) -> State:
        return self.last_good.policy(self._unsound())

    def state(self, copy_replay: bool = True) -> State:
        """Without `copy_replay`, it must be saved before training goes on."""
        return self.last_good.state(self._unsound()) | nest(
            learner=self.learner.state(),
            scales=self.scales.state(),
            replay=self.replay.state(copy_replay),
            experience=self.experience.state(),
            collector=self.collector.state() if self.collector else {},
        )

    def restore(self, state: State) -> None:
        self.last_good.restore(state)
        self.learner.restore(part(state, "learner"))
        self.scales.restore(part(state, "scales"))
        self.replay.restore(part(state, "replay"))
        self.experience.restore(part(state, "experience"))
        if self.collector and (played := part(state, "collector")):
            self.collector.restore(played)

    def close(self) -> None:
        """Release the environment's copies."""
        if self.collector:
            self.collector.env.close()

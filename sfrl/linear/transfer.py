"""Trains QL, PRQL or SFQL on a sequence of four-room tasks."""

import math
from collections.abc import Sequence

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array, State, nest
from sfrl.core.streams import generator
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.four_room.floor_plan import SPEC, draw_task
from sfrl.linear.bases import room_basis
from sfrl.linear.feature_model import input_count
from sfrl.linear.learned_features import SAMPLE_WIDTH
from sfrl.linear.settings import TransferSettings
from sfrl.linear.threaded import ThreadedTrainer
from sfrl.linear.transfer_run import PARTS_PER_TASK, TransferRun, feature_count

FIT_PIECES_PER_SLICE = 16


class TransferTrainer(ThreadedTrainer[TransferRun]):
    """Plays each task for `steps_per_task` transitions, and as many tasks as `steps` reaches.

    The tasks are `tasks` [task, feature] for every seed, or else drawn at random for each.
    """

    def __init__(
        self,
        agent: TransferSettings,
        env: FourRoomSettings,
        *,
        gamma: float,
        seeds: Sequence[int],
        steps: int,
        steps_per_task: int,
        tasks: Array | None = None,
        threads: int = 1,
    ) -> None:
        self._agent, self._steps_per_task = agent, steps_per_task
        self.tasks = _task_weights(seeds, math.ceil(steps / steps_per_task), tasks)
        """[run, task, feature] the true w of each task."""
        runs = [
            TransferRun(agent, env, gamma, seed, weights, steps_per_task)
            for seed, weights in zip(seeds, self.tasks, strict=True)
        ]
        super().__init__(runs, steps, threads)
        self._reported_step, self._reported_reward = 0, np.zeros(len(seeds))

    @staticmethod
    def memory_bytes(agent: TransferSettings, *, runs: int, steps: int, steps_per_task: int) -> int:
        """About the most that the arrays take, which is while a checkpoint is made."""
        tasks = math.ceil(steps / steps_per_task)
        heads = 1 if agent.algorithm == "ql" else min(tasks, (agent.library_size or tasks) + 1)
        columns = heads * SPEC.actions * room_basis(agent).length
        learned = agent.learned_features
        samples = min(steps, learned.tasks * steps_per_task) if learned.size else 0
        weights = 3 * 8 * columns * feature_count(agent) + 4 * columns
        return runs * (weights + 4 * samples * SAMPLE_WIDTH + 16 * tasks * PARTS_PER_TASK)

    def advance(self, limit: int) -> None:
        learned = self._agent.learned_features
        fit_step = learned.tasks * self._steps_per_task
        if learned.size and self.step < fit_step:
            limit = min(limit, fit_step)
        if fitting := [run for run in self._runs if run.must_fit][: self._threads]:
            self._in_threads(lambda run: run.fit.advance(FIT_PIECES_PER_SLICE), fitting)
        else:
            super().advance(limit)

    def task_rewards(self) -> Array:
        """[run, task] the reward collected on each task begun so far, in order."""
        return self.accumulated_rewards()[..., -1]

    def accumulated_rewards(self) -> Array:
        """[run, task, part] the reward collected on a task by the end of each twentieth of it."""
        begun = math.ceil(self.step / self._steps_per_task)
        return np.stack([run.rewards[:begun] for run in self._runs]).cumsum(axis=2)

    def divergence_message(self) -> str:
        agent = self._agent
        sizes = f"agent.step_size={agent.step_size:g}"
        if agent.algorithm == "sfql":
            sizes += f" or agent.w_step_size={agent.w_step_size:g}"
        return f"The weights diverged. The step size is too large for this basis: lower {sizes}."

    def metrics(self) -> dict[str, Array]:
        """`train/return_mean` is the recent rate of reward, scaled to the length of a task."""
        if self.step == self._reported_step:
            return {}
        total = self.task_rewards().sum(axis=1)
        rate = (total - self._reported_reward) / (self.step - self._reported_step)
        self._reported_step, self._reported_reward = self.step, total
        return {"train/return_mean": rate * self._steps_per_task, "train/heads": self._heads()}

    def state(self) -> State:
        reported = {"step": np.array(self._reported_step), "reward": self._reported_reward}
        return super().state() | nest(reported=reported, policy=self._policy())

    def restore(self, state: State) -> None:
        super().restore(state)
        self._reported_step = int(state["reported/step"])
        self._reported_reward = state["reported/reward"]

    def _heads(self) -> Array:
        return np.array([len(run.memory.thetas) for run in self._runs])

    def _policy(self) -> State:
        """The heads and φ̃, padded with zeros to the largest library and to h features."""
        heads, features = self._heads(), feature_count(self._agent)
        blocks = self._runs[0].memory.thetas.shape[2:]
        thetas = np.zeros((len(heads), heads.max(), features, *blocks))
        w = np.zeros(thetas.shape[:3])
        event_w = np.zeros((len(heads), self._agent.learned_features.size or 0))
        feature_weights = np.zeros((*event_w.shape, input_count(blocks[1])))
        for index, run in enumerate(self._runs):
            # While SFQL-h still runs QL, that Q stands as the first feature's ψ.
            count, width = run.memory.head_w.shape
            thetas[index, :count, :width] = run.memory.thetas
            w[index, :count, :width] = run.memory.head_w
            model = run.fit.model
            feature_weights[index, : len(model.weights)] = model.weights
            event_w[index, : len(model.weights)] = model.event_w
        return {
            "heads": heads,
            "thetas": thetas,
            "w": w,
            "task": self.tasks[:, max(self.step - 1, 0) // self._steps_per_task],
            "feature_weights": feature_weights,
            "event_w": event_w,
            "sigmoid": np.array([run.fit.model.sigmoid for run in self._runs]),
        }


def _task_weights(seeds: Sequence[int], count: int, given: Array | None) -> Array:
    if given is None:
        return np.array(
            [[draw_task(generator(seed, "task", i)) for i in range(count)] for seed in seeds]
        )
    given = np.asarray(given, float)
    if given.shape[1:] != (len(SPEC.feature_names),) or not np.isfinite(given).all():
        raise SfrlError(f"A four-room task is a finite weight for each of {SPEC.feature_names}.")
    if len(given) < count:
        raise SfrlError(
            f"These steps reach {count} tasks, but only {len(given)} are listed. "
            "List more tasks, or lower steps."
        )
    return np.tile(given[:count], (len(seeds), 1, 1))

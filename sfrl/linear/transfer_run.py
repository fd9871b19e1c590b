"""One seed's passage through the four-room tasks: all that happens around the compiled loop."""

import numpy as np

from sfrl.core.state import Array, State, nest, part
from sfrl.core.streams import generator
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.four_room.floor_plan import SPEC, START_OBS
from sfrl.linear.bases import room_basis
from sfrl.linear.feature_model import input_count
from sfrl.linear.gpi import build_table
from sfrl.linear.learned_features import FeatureFit
from sfrl.linear.methods import CONTROL, Rule
from sfrl.linear.settings import TransferSettings
from sfrl.linear.traces import NEW_EPISODE
from sfrl.linear.transfer_loop import KEEP_SAMPLE, UNIFORMS, Memory, Scratch, TaskSetup, play
from sfrl.tasks.library import slot_for

BLOCK = 4000  # steps whose random numbers are drawn together
INITIAL_SD = 0.01  # of fresh weights, and of each task's first w
PARTS_PER_TASK = 20  # the resolution at which reward is recorded


def feature_count(agent: TransferSettings) -> int:
    """The most values that one of the agent's heads predicts."""
    if agent.algorithm != "sfql":
        return 1
    return agent.learned_features.size or len(SPEC.feature_names)


class TransferRun:
    """QL, PRQL or SFQL on tasks [task, feature], in order."""

    def __init__(
        self,
        agent: TransferSettings,
        env: FourRoomSettings,
        gamma: float,
        seed: int,
        tasks: Array,
        steps_per_task: int,
    ) -> None:
        self._agent, self._env, self._gamma, self._seed = agent, env, gamma, seed
        self._tasks, self._steps_per_task = tasks, steps_per_task
        self._basis = room_basis(agent)
        self._ql_tasks = agent.learned_features.tasks if agent.learned_features.size else 0
        self.fit = FeatureFit(agent.learned_features, self._basis, seed)
        self.rewards = np.zeros((len(tasks), PARTS_PER_TASK))
        self.step, self.diverged = 0, False
        self._begin_task(0)

    @property
    def must_fit(self) -> bool:
        """Whether φ must be fitted before the next step."""
        return not self.diverged and (
            self.step == self._ql_tasks * self._steps_per_task and self.fit.pending
        )

    def advance(self, limit: int) -> None:
        """Play until `step` reaches `limit`, which must not lie beyond a pending fit."""
        while self.step < limit and not self.diverged:
            task, offset = divmod(self.step, self._steps_per_task)
            if task > 0 and offset == 0:
                self._begin_task(task)
            block, start = divmod(offset, BLOCK)
            count = min(limit - self.step, self._steps_per_task - offset, BLOCK - start)
            drawn = slice(start, start + count)
            uniforms = generator(self._seed, "actions", task, block).random((drawn.stop, UNIFORMS))
            noises = generator(self._seed, "strides", task, block).standard_normal(drawn.stop)
            self._play(task, offset, uniforms[drawn], noises[drawn])

    def state(self) -> State:
        progress = {"step": self.step, "diverged": self.diverged, "rewards": self.rewards}
        return nest(
            progress={name: np.array(x) for name, x in progress.items()},
            memory={name: x.copy() for name, x in self.memory._asdict().items()},
            fit=self.fit.state(),
        )

    def restore(self, state: State) -> None:
        progress = part(state, "progress")
        self.step, self.diverged = int(progress["step"]), bool(progress["diverged"])
        shared = min(len(self.rewards), len(progress["rewards"]))
        self.rewards.fill(0.0)
        self.rewards[:shared] = progress["rewards"][:shared]
        self.fit.restore(part(state, "fit"))
        self._use(Memory(**{name: x.copy() for name, x in part(state, "memory").items()}))

    def _play(self, task: int, offset: int, uniforms: Array, noises: Array) -> None:
        count, collecting = len(noises), task < self._ql_tasks
        rewards = np.zeros(count)
        moves = np.zeros((count * collecting, 2 * SPEC.obs_size + 1))
        setup, memory = self._setup(task), self.memory
        healthy = play(setup, memory, self._scratch, offset, uniforms, noises, rewards, moves)
        self.diverged = healthy < count
        self.step += healthy + self.diverged
        parts = (offset + np.arange(count)) * PARTS_PER_TASK // self._steps_per_task
        np.add.at(self.rewards[task], parts, rewards)  # adds in order, however the work is sliced
        if collecting:
            self.fit.collect(moves, rewards, task, uniforms[:, KEEP_SAMPLE])

    def _algorithm(self, task: int) -> str:
        return "ql" if task < self._ql_tasks else self._agent.algorithm

    def _setup(self, task: int) -> TaskSetup:
        agent, algorithm = self._agent, self._algorithm(task)
        return TaskSetup(
            rule=Rule(CONTROL[agent.method], agent.step_size, agent.lam, agent.target_epsilon),
            basis=self._basis,
            task=self._tasks[task],
            feature_model=self.fit.model,
            w_directions=self.fit.w_directions if self._ql_tasks else np.eye(self._tasks.shape[1]),
            solid_walls=self._env.solid_walls,
            gamma=float(self._gamma),
            epsilon=agent.learned_features.epsilon if task < self._ql_tasks else agent.epsilon,
            successor_features=algorithm == "sfql",
            gpi=algorithm == "sfql" and agent.gpi,
            w_step_size=agent.w_step_size,
            w_refresh=agent.w_refresh,
            policy_reuse=algorithm == "prql",
            reuse_probability=agent.reuse_probability,
            reuse_sharpness=agent.reuse_sharpness,
        )

    def _begin_task(self, task: int) -> None:
        agent, algorithm = self._agent, self._algorithm(task)
        rng = generator(self._seed, "initial_weights", task)
        any_event = self.fit.model.event_w if self._ql_tasks else np.ones(feature_count(agent))
        features = len(any_event) if algorithm == "sfql" else 1
        blocks = (SPEC.actions, self._basis.length)
        thetas = rng.normal(0, INITIAL_SD, (1, features, *blocks))
        if algorithm == "sfql":
            head_w = rng.normal(agent.initial_w * any_event, INITIAL_SD, (1, features))
        else:
            thetas += agent.initial_q_weight
            head_w = np.ones((1, 1))

        if algorithm != "ql" and task > self._ql_tasks:
            if algorithm == "sfql":
                thetas = self.memory.thetas[-1:]
            kept = self._heads_to_keep()
            thetas = np.concatenate([self.memory.thetas[kept], thetas])
            head_w = np.concatenate([self.memory.head_w[kept], head_w])

        self._use(
            Memory(
                thetas=thetas,
                head_w=head_w,
                acting_w=head_w[-1].copy(),
                traces=np.zeros((2, *blocks)),
                baselines=np.zeros((2, features)),
                scores=np.zeros((len(thetas), 2)),
                obs=START_OBS.copy(),
                choice=np.array([NEW_EPISODE, len(thetas) - 1]),
            )
        )

    def _heads_to_keep(self) -> list[int]:
        """The library once the last head, whose task has ended, has been offered to it."""
        head_w, finished = self.memory.head_w, len(self.memory.head_w) - 1
        limit, distance = self._agent.library_size, self._agent.library_distance
        # PRQL keeps every Q: its heads have no w to tell them apart.
        by_distance = self._agent.algorithm == "sfql"
        slot = slot_for(head_w[-1], head_w[:-1], limit, distance) if by_distance else finished
        kept = list(range(finished))
        if slot is not None:
            kept[slot : slot + 1] = [finished]
        return kept

    def _use(self, memory: Memory) -> None:
        heads, features, _, length = memory.thetas.shape
        self.memory = memory
        self._scratch = Scratch(
            table=build_table(memory.thetas, memory.acting_w),
            odds=np.empty(heads),
            x=np.empty((2, length)),
            u=np.empty(input_count(length)),
            phi=np.empty(len(SPEC.feature_names)),
            signal=np.empty(features),
        )

"""Playing the training tasks."""

import numpy as np

from sfrl.core.exploration import epsilon_greedy
from sfrl.core.state import Array, State, nest, part
from sfrl.core.streams import Uniforms, spawn_seeds
from sfrl.deep.plan import Plan
from sfrl.deep.replay import Transitions

GOLDEN_RATIO = (5**0.5 - 1) / 2


class Collector:
    """Every run's copies of the environment, and which task each is playing."""

    obs: Array  # [run, env, obs]
    task: Array  # [run, env]

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._shape = runs, envs = len(plan.seeds), plan.agent.envs
        shares = np.ones(len(plan.tasks)) if plan.shares is None else plan.shares
        self._share_ends = shares.cumsum() / shares.sum()
        # A grown library must not repeat the episodes and noise that it came with.
        self._env = plan.env.build(spawn_seeds(plan.seeds, f"env {plan.stored_steps}", envs))
        self._noise = Uniforms(plan.seeds, f"explore {plan.stored_steps}", envs)
        self.step = 0
        self.obs = self._env.reset().reshape(runs, envs, -1).astype(np.float32)
        self._episodes = np.zeros(self._shape, np.int64)
        self._follows = np.zeros(self._shape, bool)
        self._assign_tasks()

    def play(self, greedy: Array, epsilon: float) -> Transitions[Array]:
        """Step every copy, ε-greedily about `greedy` [run, env]. Columns are [run, env, width]."""
        plan, actions = self._plan, self._plan.spec.actions
        action = epsilon_greedy(greedy, self._noise[self.step // plan.agent.envs], epsilon, actions)
        step = self._env.step(action.ravel())
        columns = Transitions(
            obs=self.obs,
            next_obs=step.final_obs,
            features=step.features,
            action=action,
            discount=plan.gamma * ~step.terminated,
            follows=self._follows,
            probability=epsilon / actions + (1 - epsilon) * (action == greedy),
            task=self.task,
            reward=np.vecdot(step.features, self._weights),
        )
        self.step += plan.agent.envs
        self.obs = step.obs.reshape(self.obs.shape).astype(np.float32, copy=False)
        ended = (step.terminated | step.truncated).reshape(self._shape)
        self._follows = ~ended
        if ended.any() or self.step >= self._next_turn:
            self._episodes += ended
            self._assign_tasks()
        return Transitions(*[column.reshape(*self._shape, -1) for column in columns])

    def _assign_tasks(self) -> None:
        """Tasks lie along [0, 1) by their shares, and each copy takes the one at its position."""
        plan, envs = self._plan, self._plan.agent.envs
        if plan.agent.order == "in_turn":
            # After the schedule, the last task with a share goes on.
            ends = (self._share_ends * max(1, plan.schedule)).round()
            task = ends.searchsorted(min(self.step, ends[-1] - 1), "right")
            self.task = np.full(self._shape, task)
            self._next_turn = ends[task] if self.step < ends[-1] else np.inf
        else:
            # Even spacing that shifts each episode keeps the shares with any number of copies.
            position = ((np.arange(envs) + 0.5) / envs + self._episodes * GOLDEN_RATIO) % 1
            self.task = self._share_ends[:-1].searchsorted(position, "right")
            self._next_turn = np.inf
        self._weights = plan.tasks[self.task.ravel()]

    def state(self) -> State:
        own = {"obs": self.obs, "episodes": self._episodes, "follows": self._follows}
        return own | {"step": np.array(self.step)} | nest(env=self._env.state())

    def restore(self, state: State) -> None:
        self._env.restore(part(state, "env"))
        self.step = int(state["step"])
        self.obs, self._episodes, self._follows = (
            state[name].copy() for name in ("obs", "episodes", "follows")
        )
        self._assign_tasks()

"""Playing the training tasks."""

from copy import deepcopy

import numpy as np

from sfrl.core.exploration import Explorer
from sfrl.core.state import Array, State, nest, part
from sfrl.deep.replay.storage import Transitions
from sfrl.envs.base import BatchEnv
from sfrl.tasks.schedules import Schedule


class Collector:
    """Every run's copies of the environment, in the order [run, env]."""

    obs: Array  # [run, env, obs]

    def __init__(
        self, env: BatchEnv, schedule: Schedule, explorer: Explorer, gamma: float, runs: int
    ) -> None:
        self.env, self.schedule, self._explorer, self._gamma = env, schedule, explorer, gamma
        self.step = 0
        obs = env.reset()
        self._shape = runs, len(obs) // runs
        self._follows = np.zeros(self._shape, bool)
        self._observe(obs, ended=~self._follows)

    def play(self, greedy: Array, epsilon: float, scouts: float) -> Transitions:
        """Step every copy, ε-greedily about `greedy`. Arrays are [run, env, ...]."""
        shape, time = self._shape, self.step // self._shape[1]
        action, probability = self._explorer.choose(time, greedy, self._follows, epsilon, scouts)
        step = self.env.step(action.reshape(-1, *action.shape[2:]))
        transitions = {
            "obs": self.obs,
            "action": action,
            "next_obs": step.final_obs.reshape(*shape, -1),
            "features": step.features.reshape(*shape, -1),
            "discount": self._gamma * ~step.terminated.reshape(shape),
            "follows": self._follows,
            "probability": probability,
            "task": self.schedule.task,
        }
        self.step += shape[1]
        ended = (step.terminated | step.truncated).reshape(shape)
        self._follows = ~ended
        self._observe(step.obs, ended)
        return transitions

    def _observe(self, obs: Array, ended: Array) -> None:
        self.obs = obs.reshape(*self._shape, -1).astype(self.env.spec.layout.dtype, copy=False)
        self.schedule.advance(self.step, ended)

    def state(self) -> State:
        own = {"obs": self.obs, "follows": self._follows, "step": np.array(self.step)}
        parts = nest(env=self.env.state(), schedule=self.schedule.state())
        return deepcopy(own | parts | nest(explorer=self._explorer.state()))

    def restore(self, state: State) -> None:
        state = deepcopy(state)
        self.step, self._follows = int(state["step"]), state["follows"]
        self.schedule.restore(part(state, "schedule"))
        self._explorer.restore(part(state, "explorer"))
        new_episodes = self.env.restore(part(state, "env"))
        if new_episodes is not None:
            self._follows[:] = False
        self._observe(state["obs"] if new_episodes is None else new_episodes, ~self._follows)

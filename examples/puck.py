"""A puck that is pushed to a goal. The goal is a keyword argument, and there is no φ."""

import gymnasium
import numpy as np

PUSHES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class Puck(gymnasium.Env):
    """It pays minus the distance to the goal or, if `sparse`, 1 for arriving, which ends it."""

    observation_space = gymnasium.spaces.Box(-1, 1, (4,))  # position and velocity
    action_space = gymnasium.spaces.Discrete(len(PUSHES))

    def __init__(self, goal, sparse=False):
        self.goal, self.sparse = np.array(goal), sparse

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.velocity = self.np_random.uniform(-1, 1, 2), np.zeros(2)
        return self.observe(), {}

    def step(self, action):
        self.velocity = 0.7 * self.velocity + 0.03 * PUSHES[action]
        self.position = (self.position + self.velocity).clip(-1, 1)
        distance = np.hypot(*(self.position - self.goal))
        arrived = self.sparse and distance < 0.15
        return self.observe(), float(arrived) if self.sparse else -distance, arrived, False, {}

    def observe(self):
        return np.concatenate([self.position, self.velocity], dtype=np.float32)


gymnasium.register("Puck-v0", Puck, max_episode_steps=60)

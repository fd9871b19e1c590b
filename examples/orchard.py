"""An environment of your own: pick fruit on a grid, where φ says which fruit was picked."""

import gymnasium
import numpy as np

SIZE = 5
TREES = np.array([(0, 4), (4, 4), (4, 0)])  # apple, pear, plum
MOVES = np.array([(0, 1), (0, -1), (-1, 0), (1, 0)])


class Orchard(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, SIZE - 1, (2 + len(TREES),))
    action_space = gymnasium.spaces.Discrete(len(MOVES))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.integers(SIZE - 1, size=2)
        self.ripe = np.ones(len(TREES), bool)
        return self.observe(), {}

    def step(self, action):
        self.place = (self.place + MOVES[action]).clip(0, SIZE - 1)
        picked = self.ripe & (self.place == TREES).all(axis=1)
        self.ripe = self.ripe & ~picked
        return self.observe(), 0.0, not self.ripe.any(), False, {"features": picked}

    def observe(self):
        return np.concatenate([self.place, self.ripe], dtype=np.float32)


gymnasium.register("Orchard-v0", Orchard, max_episode_steps=30)

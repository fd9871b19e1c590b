"""A grid that is seen only as pixels: `env.id=pixel_grid:PixelGrid-v0`.

The player starts anywhere, and so does a gem that it can take on its way. An episode ends at one of
two exits. φ says whether a step reached the red exit, the green one or the gem.
"""

import itertools

import gymnasium
import numpy as np

SIDE = 6
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
EXITS = [(0, SIDE - 1), (SIDE - 1, 0)]
WALLS = [(1, 1), (1, 2), (2, 4), (3, 2), (4, 4)]
FREE = [x for x in itertools.product(range(SIDE), repeat=2) if x not in EXITS + WALLS]


def move(player, gem, action):
    """The player and the gem (None once taken) after a step, and φ."""
    ahead = tuple((player + MOVES[action]).clip(0, SIDE - 1).tolist())
    player = player if ahead in WALLS else ahead
    features = np.array([player == place for place in (*EXITS, gem)], float)
    return player, None if player == gem else gem, features


class PixelGrid(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(len(MOVES))

    def __init__(self, cell=7):
        self.cell = cell  # pixels
        self.observation_space = gymnasium.spaces.Box(0, 255, (SIDE * cell,) * 2 + (3,), np.uint8)
        self.floor = np.full((SIDE, SIDE, 3), 30, np.uint8)
        self.floor[tuple(zip(*WALLS, strict=True))] = 110
        self.floor[tuple(zip(*EXITS, strict=True))] = [(220, 40, 40), (40, 220, 40)]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.player, self.gem = (FREE[i] for i in self.np_random.permutation(len(FREE))[:2])
        return self.observe(), {}

    def step(self, action):
        self.player, self.gem, features = move(self.player, self.gem, action)
        return self.observe(), 0.0, self.player in EXITS, False, {"features": features}

    def observe(self):
        cells = self.floor.copy()
        if self.gem:
            cells[self.gem] = 60, 90, 255
        cells[self.player] = 255, 255, 255
        return cells.repeat(self.cell, 0).repeat(self.cell, 1)


gymnasium.register("PixelGrid-v0", PixelGrid, max_episode_steps=50)

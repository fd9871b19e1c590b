"""The four rooms' walls, objects and goal.

An observation is the position (x, y), then one bit per object that is 1 once it is picked up.
"""

from collections.abc import Sequence

import numpy as np

from sfrl.core.spec import Spec
from sfrl.core.state import Array

START = (0.03, 0.03)
GOAL, GOAL_RADIUS = (1.0, 1.0), 0.1
STRIDE, STRIDE_SD = 0.05, 0.005
MOVES = np.array([(0.0, 1.0), (0.0, -1.0), (-1.0, 0.0), (1.0, 0.0)])  # up, down, left, right

_BETWEEN_DOORS = ((0.0, 0.14), (0.24, 0.76), (0.86, 1.0))
WALLS = np.array(  # [wall, (left, right, bottom, top)]
    [(0.48, 0.52, *span) for span in _BETWEEN_DOORS]
    + [(*span, 0.48, 0.52) for span in _BETWEEN_DOORS]
)

OBJECT_RADIUS = 0.04
OBJECTS = np.array(  # [object, (x, y)]
    [
        [(0.02, 0.98), (0.50, 0.79), (0.79, 0.50), (0.98, 0.02)],
        [(0.45, 0.98), (0.02, 0.55), (0.55, 0.45), (0.50, 0.21)],
        [(0.45, 0.55), (0.17, 0.50), (0.98, 0.45), (0.55, 0.02)],
    ]
).reshape(-1, 2)
OBJECT_CLASSES = np.repeat(np.arange(3), 4)  # [object]

COORDINATES = 2
START_OBS = np.concatenate([START, np.zeros(len(OBJECTS))])
SPEC = Spec(
    obs_low=np.zeros_like(START_OBS),
    obs_high=np.ones_like(START_OBS),
    actions=len(MOVES),
    feature_names=("class_1", "class_2", "class_3", "goal"),
)


def draw_task(rng: np.random.Generator) -> Array:
    """The paper's tasks w [feature]: each class is worth U[-1, 1], and the goal 1."""
    return np.append(rng.uniform(-1, 1, size=3), 1.0)


def ends_episode(obs: Array) -> Array:
    """Whether a step that arrives at obs [batch, obs] terminates."""
    ended: Array = ((obs[:, :COORDINATES] - GOAL) ** 2).sum(axis=1) <= GOAL_RADIUS**2
    return ended


def picture(obs: Array, w: Array, pixels: int = 256) -> Array:
    """The room [pixels, pixels, 3] with the objects left in it: green gains under w, red loses."""
    centres = (np.arange(pixels) + 0.5) / pixels
    x, y = np.meshgrid(centres, centres[::-1])
    image = np.full((pixels, pixels, 3), 250, np.uint8)

    def disc(centre: Sequence[float] | Array, radius: float, colour: Array) -> None:
        image[np.hypot(x - centre[0], y - centre[1]) <= radius] = colour

    worth = w / (np.abs(w).max() or 1.0)
    red_grey_green = np.array([(205, 50, 45), (195, 195, 195), (35, 150, 75)])
    colours = np.stack([np.interp(worth, (-1, 0, 1), shades) for shades in red_grey_green.T], 1)
    disc(GOAL, GOAL_RADIUS, colours[-1])
    for index in np.flatnonzero(obs[COORDINATES:] == 0):
        disc(OBJECTS[index], OBJECT_RADIUS, colours[OBJECT_CLASSES[index]])
    for left, right, bottom, top in WALLS:
        image[(left <= x) & (x <= right) & (bottom <= y) & (y <= top)] = 60
    disc(obs[:COORDINATES], 0.018, np.array([30, 90, 210]))
    return image

import subprocess
import sys

import numpy as np
import pytest

from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.four_room.floor_plan import MOVES, OBJECTS, START_OBS

UP, DOWN, LEFT, RIGHT = range(4)


def placed(position, copies=1, time_limit=None, **settings):
    env = FourRoomSettings(**settings).build(range(copies), time_limit)
    state = env.state()
    state["obs"][:, :2] = position
    env.restore(state)
    return env


@pytest.mark.parametrize(
    ("action", "direction"), [(UP, (0, 1)), (DOWN, (0, -1)), (LEFT, (-1, 0)), (RIGHT, (1, 0))]
)
def test_strides_have_the_papers_direction_mean_and_spread(action, direction):
    moved = placed((0.3, 0.3), 500).step(np.full(500, action)).obs[:, :2] - 0.3
    assert moved.mean(0) == pytest.approx(0.05 * np.array(direction), abs=1e-3)
    assert moved.std(0) == pytest.approx(0.005 * np.abs(direction), abs=6e-4)


@pytest.mark.parametrize("solid_walls", [True, False])
@pytest.mark.parametrize(
    ("position", "action"),
    [((0.45, 0.35), RIGHT), ((0.35, 0.55), DOWN), ((0.01, 0.3), LEFT), ((0.3, 0.99), UP)],
)
def test_a_move_into_a_wall_or_outside_is_undone(position, action, solid_walls):
    step = placed(position, 20, solid_walls=solid_walls).step(np.full(20, action))
    assert (step.obs[:, :2] == position).all()


@pytest.mark.parametrize(("solid_walls", "jumps"), [(True, False), (False, True)])
def test_only_the_papers_rule_lets_a_move_jump_a_wall(solid_walls, jumps):
    step = placed((0.478, 0.35), 20, solid_walls=solid_walls).step(np.full(20, RIGHT))
    assert (step.obs[:, 0] > 0.52).any() == jumps


@pytest.mark.parametrize("door", [0.15, 0.85])
def test_doors_are_open(door):
    assert placed((0.47, door)).step(np.array([RIGHT])).obs[0, 0] > 0.5
    assert placed((door, 0.47)).step(np.array([UP])).obs[0, 1] > 0.5


@pytest.mark.parametrize(
    ("item", "action"),
    list(enumerate([UP, RIGHT, UP, DOWN, UP, DOWN, UP, RIGHT, DOWN, UP, UP, DOWN])),
)
def test_an_object_pays_its_class_once(item, action):
    start = OBJECTS[item] - 0.05 * MOVES[action]
    env = placed(start)
    step = env.step(np.array([action]))
    assert step.features[0].tolist() == np.eye(4)[item // 4].tolist()
    assert np.flatnonzero(step.obs[0, 2:]).tolist() == [item]

    state = env.state()
    state["obs"][0, :2] = start
    env.restore(state)
    assert not env.step(np.array([action])).features.any()


def test_the_goal_ends_the_episode_and_brings_the_objects_back():
    env = placed((0.97, 0.89), time_limit=1)
    state = env.state()
    state["obs"][0, 2:] = 1
    env.restore(state)
    step = env.step(np.array([UP]))
    assert (step.terminated[0], step.truncated[0]) == (True, False)
    assert step.features[0].tolist() == [0, 0, 0, 1]
    assert step.final_obs[0, 1] > 0.9
    assert step.final_obs[0, 2:].all()
    assert (step.obs[0] == START_OBS).all()


def test_a_time_limit_truncates():
    env = placed((0.2, 0.2), time_limit=3)
    steps = [env.step(np.array([UP])) for _ in range(6)]
    assert [step.truncated[0] for step in steps] == [False, False, True] * 2
    assert not any(step.terminated[0] for step in steps)


def test_a_seed_continues_exactly_alone_or_in_a_batch():
    actions = np.random.default_rng(0).integers(4, size=(60, 1))
    batch, alone = FourRoomSettings().build([3, 4]), FourRoomSettings().build([4])
    for t, action in enumerate(actions):
        if t == 30:
            state, alone = alone.state(), FourRoomSettings().build([4])
            alone.restore(state)
        together, single = batch.step(action.repeat(2)).obs, alone.step(action).obs
        assert (together[1] == single[0]).all()
    assert (together[0] != together[1]).any()


def test_the_picture_colours_objects_by_their_worth():
    image = placed((0.3, 0.3)).render(0, np.array([1.0, -1.0, 0.0, 1.0])).astype(int)
    gain, loss = (image[int((1 - y) * 256), int(x * 256)] for x, y in OBJECTS[[0, 4]])
    assert gain[1] > gain[0]
    assert loss[0] > loss[1]


def test_settings_and_saved_policies_load_without_numba_or_torch():
    code = (
        "import sys, sfrl.envs.four_room, sfrl.linear.settings, sfrl.linear.policy;"
        "sys.exit('numba' in sys.modules or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

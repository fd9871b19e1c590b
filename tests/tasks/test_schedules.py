import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sfrl.tasks.schedules import Together

LENGTHS = st.sampled_from([1, 7, 10**9])


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 4), LENGTHS), min_size=1, max_size=4), st.integers(1, 9))
def test_tasks_get_their_shares_however_long_their_episodes_are(tasks, envs):
    shares, lengths = np.array(tasks).T
    schedule, ages = Together(shares, 1500 * envs, 1, envs), np.zeros((1, envs), int)
    played = np.zeros(len(tasks))
    for step in range(1500):
        schedule.advance(step * envs, ages == 0)
        np.add.at(played, schedule.task, 1)
        ages = np.where(ages + 1 >= lengths[schedule.task], 0, ages + 1)
    np.testing.assert_allclose(played / played.sum(), shares / shares.sum(), atol=0.06)


def test_every_task_is_met_while_rewards_are_sampled():
    schedule, met = Together(np.ones(30), 10**6, 1, 2, sampling_steps=100), set()
    for step in range(0, 100, 2):
        schedule.advance(step, np.full((1, 2), step == 0))
        met |= {*schedule.task.flat}
    assert met == set(range(30))

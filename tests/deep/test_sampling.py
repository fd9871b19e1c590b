"""Which actions are tried, and which transitions are learned from."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sfrl.core.exploration import Explorer
from sfrl.deep.replay.priorities import PrioritisedSampler
from sfrl.deep.replay.samplers import RecentSampler
from sfrl.deep.replay.storage import Column, Replay

COLUMNS = {"number": Column(torch.int64), "follows": Column(torch.bool)}


@given(st.integers(0, 999), st.integers(1, 500), st.integers(1, 700))
def test_transitions_are_drawn_by_priority_and_weighted_back(seed, length, written):
    """Each run has its own errors, in a ring that may be part full or have wrapped."""
    random, replay = np.random.default_rng(seed), Replay(COLUMNS, length, 2, 3, torch.device("cpu"))
    for time in range(written):
        replay.add({"number": time % length * 3 + np.arange(3) + [[0], [5000]], "follows": True})
    count, sampler = replay.filled * 3, PrioritisedSampler(replay, (0, 1), 8, 1)
    sampler.draw(0)

    def evenly(size):
        return sampler.batch(((torch.arange(size) + 0.5) / size).expand(2, -1)).number

    numbers = evenly(count) - torch.tensor([[0], [5000]])
    assert numbers.sort().values.tolist() == [list(range(count))] * 2
    errors = torch.tensor(random.uniform(1, 4, (2, count))).float()
    sampler.weighted({"td": errors.gather(1, numbers)[..., None] ** 2}, 1)

    numbers = evenly(40 * count) % 5000
    weights = sampler.weighted({"td": torch.ones(2, 40 * count, 1)}, 1)["td"][..., 0]
    for own, error, weight in zip(numbers, errors, weights, strict=True):
        np.testing.assert_allclose(own.bincount(), 40 * error / error.mean(), atol=1.5)
        np.testing.assert_allclose(own.bincount(weight), 40, rtol=0.1)


@pytest.mark.parametrize("written", [40, 100, 130])
def test_the_newest_quarter_gives_half_of_a_recent_batch(written):
    replay = Replay(COLUMNS, 100, 1, 2, torch.device("cpu"))
    for time in range(written):
        replay.add({"number": np.full((1, 2), time), "follows": True})
    sampler = RecentSampler(replay, (0,), 40_000, recency=1)
    ages = written - 1 - sampler.batch(sampler.draw(0)).number.numpy()
    assert np.unique(ages).tolist() == list(range(replay.filled))
    assert (ages < replay.filled / 4).mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("scouts", "hold", "longer_than_3"), [(0, 15, 0.2), (1, 5, 0.5)])
def test_holds_have_their_lengths_and_their_probabilities(scouts, hold, longer_than_3):
    explorer, greedy = Explorer([0], "test", 400, 3, hold), np.zeros((1, 400), int)
    steps = [explorer.choose(t, greedy, greedy == 0, 1, scouts) for t in range(200)]
    actions, chances = np.array(steps)[:, :, 0].transpose(1, 2, 0)
    held = chances == 1
    assert (np.diff(actions)[held[:, 1:]] == 0).all()
    np.testing.assert_allclose(chances[~held], 1 / 3)
    lengths = np.concatenate([np.diff(np.flatnonzero(~own)) for own in held])
    assert lengths.max() == 15
    assert np.mean(lengths > 3) == pytest.approx(longer_than_3, abs=0.02)
    assert (explorer.choose(200, greedy, greedy != 0, 1, scouts)[1] < 1).all()  # new episodes

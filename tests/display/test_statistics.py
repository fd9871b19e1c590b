import numpy as np

from sfrl.display.statistics import iqm_interval, mean_interval


def test_the_interquartile_mean_ignores_outliers():
    assert iqm_interval(np.array([[-99, 2, 3, 99], [-50, 4, 7, 50.0]])).value == 4


def test_intervals_cover_the_truth_about_95_times_in_100():
    samples = np.random.default_rng(0).normal(size=(10, 1000))
    _, low, high = mean_interval(samples)
    assert 0.93 < np.mean((low < 0) & (high > 0)) < 0.97


def test_more_tasks_of_the_same_seeds_do_not_narrow_an_interval():
    seeds = np.random.default_rng(0).normal(size=(8, 1))
    np.testing.assert_allclose(iqm_interval(seeds.repeat(40, 1)), iqm_interval(seeds))

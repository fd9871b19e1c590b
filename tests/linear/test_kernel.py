from numba.core.caching import CacheImpl

from sfrl.linear.kernel import kernel


def test_a_kernel_runs_where_no_folder_can_cache_it(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda x: 2 * x)(4) == 8

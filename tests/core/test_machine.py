import pytest
from joblib import cpu_count

from sfrl.core import machine


@pytest.mark.parametrize(("text", "threads"), [("3,1", 3), (" 5", 5), ("0", None), ("all", None)])
def test_threads_are_read_as_openmp_reads_them(monkeypatch, text, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert machine.threads() == (threads or cpu_count())


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("5:memory:/job/step\n1:name=systemd:/a:b\n0::/", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_jobs_memory_limit_counts_under_either_cgroup_version(
    tmp_path, monkeypatch, groups, file
):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000\n")
    (tmp_path / "own").write_text(groups)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert machine.free_memory() == 1000

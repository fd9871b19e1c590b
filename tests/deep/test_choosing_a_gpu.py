"""A GPU that does not work, several GPUs, and a machine without a compiler."""

import os
import shutil
import sys
import warnings

import pytest
import torch
from filelock import FileLock
from hydra_plugins.hydra_joblib_launcher import _core as joblib_launcher
from joblib import Parallel

import sfrl
from sfrl import SfrlError
from sfrl.cli import train
from sfrl.core import machine
from sfrl.deep import devices, execution
from sfrl.runs import training
from tests.support import QUICK


@pytest.fixture
def gpus(monkeypatch, tmp_path):
    """Give it the GPUs that torch counts, and what the first kernel on one raises."""

    def install(counted, error=None):
        def ones(size, device):
            if error:
                warnings.warn(error, stacklevel=1)
                raise RuntimeError(error)
            return torch.zeros(size)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: counted)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("counted", "error"),
    [
        (1, "The NVIDIA driver on your system is too old (found version 12040)"),
        (1, "CUDA error: no kernel image is available for execution on the device"),
        (0, "Error 803: system has unsupported display driver / cuda driver combination"),
    ],
)
def test_a_gpu_that_does_not_work_stops_auto(counted, error, gpus, tmp_path):
    gpus(counted, error + "\nCompile with TORCH_USE_CUDA_DSA")
    (tmp_path / "nvidia0").touch()
    with pytest.raises(SfrlError, match=r"driver 580.*cu126.*device=cpu") as refusal:
        sfrl.train(tmp_path / "run", **QUICK | {"device": "auto"})
    assert error in str(refusal.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("error", ["out of memory", "device(s) is/are busy or unavailable"])
def test_a_gpu_that_is_taken_is_not_blamed_on_its_driver(error, gpus):
    gpus(1, f"CUDA error: {error}")
    with pytest.raises(SfrlError, match="Another process holds it"):
        devices.resolve_device("auto")


@pytest.mark.parametrize("visible", ["1", "1,0", "GPU-8932f937", "MIG-8932f937"])
def test_a_broken_driver_stops_auto_whichever_gpu_was_assigned(
    visible, gpus, tmp_path, monkeypatch
):
    gpus(0, "Error 803: system has unsupported display driver")
    for name in ("nvidia0", "nvidia1"):
        (tmp_path / name).touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(SfrlError, match="Error 803"):
        devices.resolve_device("auto")


@pytest.mark.parametrize("visible", ["", "-1", "1", "NoDevFiles"])
def test_auto_is_the_cpu_where_gpus_are_absent_or_hidden(visible, gpus, tmp_path, monkeypatch):
    gpus(0)
    assert devices.resolve_device("auto").type == "cpu"
    (tmp_path / "nvidia0").touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.resolve_device("auto").type == "cpu"


@pytest.mark.parametrize(("others", "index"), [([], 0), ([0], 1), ([0, 2], 1), ([0, 1, 2], 0)])
def test_a_sweeps_worker_keeps_the_first_gpu_that_is_free(
    others, index, gpus, tmp_path, monkeypatch
):
    gpus(3)
    monkeypatch.setenv(machine.GPU_CLAIMS, str(tmp_path))
    claims = [FileLock(tmp_path / str(number)).acquire() for number in others]
    current = []
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    assert [devices.resolve_device("auto")] == current == [torch.device("cuda", index)]
    for claim in claims:
        claim.lock.release()
    assert [devices.resolve_device(name).index for name in ("cuda", "cuda:2")] == [index, 2]


@pytest.mark.parametrize(
    ("overrides", "at_once", "claims"),
    [
        (["seed=0"], 3, True),
        (["hydra.launcher.n_jobs=6"], 6, True),
        (["device=cuda:1"], 1, True),
        (["device=cpu"], -1, False),
        (["experiment=four_room_ql,four_room_sfql"], -1, False),
    ],
)
def test_a_local_sweep_runs_a_job_per_gpu(overrides, at_once, claims, gpus, tmp_path, monkeypatch):
    def pool(n_jobs, **_):
        pools.append(n_jobs)
        return Parallel(1)

    gpus(3)
    seen, pools = set(), []
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(joblib_launcher, "Parallel", pool)
    monkeypatch.setattr(training, "train", lambda *_: seen.add(machine.GPU_CLAIMS in os.environ))
    monkeypatch.setattr(sys, "argv", ["train.py", "-m", *overrides, f"run_dir={tmp_path}"])
    train.main()
    assert (pools, seen) == ([at_once], {claims})


@pytest.mark.parametrize(
    ("variables", "need"),
    [({"PATH": ""}, "a compiler"), ({"CXX": sys.executable, "MUJOCO_GL": "osmesa"}, "Triton")],
)
def test_compile_is_refused_by_name_where_it_would_crash(variables, need, tmp_path, monkeypatch):
    monkeypatch.setattr(execution, "find_spec", lambda name: True)
    monkeypatch.delenv("CXX", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SfrlError, match=f"execution=compile needs {need}"):
        sfrl.train(tmp_path / "run", execution="compile", **QUICK)
    assert not (tmp_path / "run").exists()

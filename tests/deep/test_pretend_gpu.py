"""What a GPU asks of training, checked on a stand-in."""

import numpy as np
import pytest
import torch

import sfrl
from sfrl import SfrlError
from sfrl.cli.overrides import compose_config
from sfrl.core import machine
from sfrl.deep import devices, execution
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.trainer import DeepTrainer
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.runs.deep_job import DeepJob
from tests.deep.test_joints import Dials
from tests.pretend_gpu import DEVICE, JIT_KERNELS, PretendGpu
from tests.support import (
    ANY_ENVIRONMENT,
    advanced,
    assert_same_state,
    finished,
    rows_of,
    saved_state,
    trainer_for,
)

TINY = {"kind": "sfdqn", "envs": 4, "hidden": [8], "batch": 4, "warmup": 8}
FADING = {"name": "fading", "n": 3, "lam": 0.8}
PAPER = {"shared": False, "normalise": False, "target_every": 2, "order": "in_turn", "capacity": 24}
CASES = {
    "sfdqn": {"agent": {"blends": True, "double": True}},
    "paper": {"agent": PAPER | {"batch": 1}, "returns": {"name": "retrace", "n": 2, "lam": 0.9}},
    "dqn": {"agent": {"kind": "dqn"}},
    "usfa": {"agent": {"kind": "usfa", "gpi": True, **ANY_ENVIRONMENT}, "returns": FADING},
    "sfols": {"agent": {"kind": "sfols", "max_heads": 6, "rounds": 2}},
    "learned": {"features": {"kind": "learned", "width": 6, "updates": 2, "hidden": [8]}},
    "pixels": {"env": {"kind": "reacher", "pixels": 16}},
    "joints": {"env": {"factory": Dials}, "agent": {"target_epsilon": 0.2}, "returns": FADING},
}
"""Arguments of `sfrl.train`."""
OUTER_PRODUCTS = {
    "one feature": {"env": ReacherSettings(targets=[(0.1, 0)]), "tasks": np.eye(1)},
    "backward, in a batch of one": {"dqn": True, "agent": {"batch": 1}},
}


@pytest.fixture(autouse=True)
def _without_what_is_slow(monkeypatch):
    monkeypatch.setattr(DeepJob, "figures", lambda *_: {})
    monkeypatch.setattr(devices.gc, "collect", lambda: None)
    monkeypatch.setattr(execution._CudaGraph, "WARM_UP_CALLS", 1)


def outcome(folder, case, device, execution="eager", stops=(20, 32)):
    """Train and resume, each for long enough to replay a graph, and then load."""
    evaluation = {"episodes": 1, "steps": 2, "every": 32, "fit_samples": 20, "weights": 2}
    settings = {"runs": 2, "schedule_steps": 32, "eval": evaluation} | case
    settings |= {"agent": TINY | case.get("agent", {}), "device": device, "execution": execution}
    for steps in stops:
        sfrl.train(folder, quiet=True, steps=steps, **settings)
    policy = sfrl.load(folder, run=1, device=device)
    obs, w = np.ones((2, policy.obs_size)), policy.weights[0]
    state = saved_state(folder) | {"q": policy.q(obs, w), "action": policy.act(obs, w)}
    # The mean loss is that since the last row, and a stop adds one.
    return {name: x for name, x in (state | rows_of(folder)[-1]).items() if "loss/" not in name}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_gpu_gives_the_cpus_results_with_one_sync_a_step(case, tmp_path, monkeypatch):
    def counted(trainer):
        before = gpu.counts["syncs"]
        step(trainer)
        if trainer.step > trainer.plan.warmup:
            syncs.append(gpu.counts["syncs"] - before)

    expected = outcome(tmp_path / "cpu", case, "cpu", stops=[32])
    step = DeepTrainer._step
    monkeypatch.setattr(DeepTrainer, "_step", counted)
    for name in ("eager", "auto"):
        syncs = []
        with PretendGpu() as gpu:
            assert_same_state(outcome(tmp_path / name, case, "cuda", name), expected)
        assert gpu.counts["kernels"]
        assert np.median(syncs) == 1  # a fit or a review takes more
        assert bool(gpu.counts["graph launches"]) == (name == "auto")


class ReadsItsLoss(Sfdqn):
    def losses(self, batch):
        terms = super().losses(batch)
        return terms if terms["td"].sum() > 0 else {}


class CountsInPython(Sfdqn):
    calls = 0

    def losses(self, batch):
        self.calls += 1
        return {"td": super().losses(batch)["td"] / self.calls}


def test_a_planted_host_read_is_caught(tmp_path):
    with PretendGpu(), pytest.raises(RuntimeError, match="cannot hold a copy"):
        outcome(tmp_path, {"agent": {"subclass": ReadsItsLoss}}, "cuda", "cuda_graph")


def test_a_planted_frozen_schedule_is_caught(tmp_path):
    case = {"agent": {"subclass": CountsInPython}}
    expected = outcome(tmp_path / "cpu", case, "cpu", stops=[20])
    with PretendGpu():
        frozen = outcome(tmp_path / "gpu", case, "cuda", "cuda_graph", stops=[20])
        assert_same_state(outcome(tmp_path / "auto", case, "cuda", "auto", stops=[20]), expected)
    with pytest.raises(AssertionError, match="network"):
        assert_same_state(frozen, expected)


@pytest.mark.skipif(not JIT_KERNELS, reason="this torch has no such kernel")
@pytest.mark.parametrize("case", OUTER_PRODUCTS.values(), ids=OUTER_PRODUCTS)
def test_no_product_goes_to_triton(case, monkeypatch):
    arguments = {"steps": 16} | case
    with PretendGpu():
        finished(device=DEVICE, **arguments)
    for module in (devices, execution):
        monkeypatch.setattr(module, "use_built_kernels", lambda: None)
    with PretendGpu(), pytest.raises(RuntimeError, match="needs Triton"):
        finished(device=DEVICE, **arguments)


def test_the_host_simulates_while_an_update_runs_that_does_not_need_the_step():
    arguments = {"agent": PAPER | {"envs": 1, "batch": 1, "warmup": 0, "capacity": 12}, "steps": 40}
    queued = []
    with PretendGpu() as gpu:
        trainer = trainer_for(device=DEVICE, execution="cuda_graph", **arguments)
        step = trainer.collector.env.step
        trainer.collector.env.step = lambda actions: queued.append(gpu.queued) or step(actions)
        state = advanced(trainer, 40).state()
    assert 20 < np.count_nonzero(queued) < 40
    assert_same_state(state, finished(**arguments).state())


def test_the_memory_check_covers_torchs_cache_and_the_hosts_copy(tmp_path, monkeypatch):
    def start(folder):
        outcome(tmp_path / folder, {}, "cuda", stops=[12])

    with PretendGpu(free_memory=0) as gpu:
        with pytest.raises(SfrlError, match="of GPU memory"):
            start("full")
        monkeypatch.setattr(torch.cuda, "empty_cache", lambda: setattr(gpu, "free_memory", 2**40))
        start("cached")
        monkeypatch.setattr(machine, "free_memory", lambda: 10**8)
        with pytest.raises(SfrlError, match=r"of main memory.*agent.capacity"):
            DeepJob(compose_config("steps=1000000", "device=cuda"))

"""The fast paths against the eager one, and what a GPU asks of the update."""

import numpy as np
import pytest
import torch

import sfrl
from sfrl.core.estimators import ReturnSettings
from sfrl.deep import plan
from sfrl.deep.settings import GivenFeatures
from tests.support import QUICK, finished, saved_state, trainer_for

RETRACE = ReturnSettings(name="retrace", n=3, lam=0.9)
KINDS = {
    "default": {},
    "separate": {
        "agent": {"shared": False, "activation": "tanh", "target_gpi": False, "target_every": 5}
    },
    "retrace": {"agent": {"double": True, "target_epsilon": 0.1, "gpi": False}, "returns": RETRACE},
    "dqn": {"dqn": True},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def assert_close(ours, theirs, tolerance):
    for name, array in ours.policy_state().items():
        np.testing.assert_allclose(array, theirs.policy_state()[name], atol=tolerance, err_msg=name)


@each_kind
def test_acting_and_learning_never_leave_the_device(kind, monkeypatch):
    """A meta tensor has no values, so reading one on the host or mixing in a CPU one raises."""

    def adam(*groups, lr, **options):  # has no meta kernel for a tensor lr
        assert all(x.is_meta for group in [*groups, [lr]] for x in group)

    monkeypatch.setattr(torch, "_fused_adam_", adam)
    trainer = trainer_for(device="meta", seeds=(0, 1), **kind)
    task = trainer.collector.task
    trainer._collect(task, epsilon=1)
    trainer._learn()
    actions = trainer._greedy(torch.from_numpy(trainer.collector.obs), torch.from_numpy(task))
    assert actions.is_meta
    assert actions.shape == (2, 8)


def test_the_compiled_path_matches_eager(monkeypatch):
    compile_ = torch.compile
    # This backend traces and functionalises as the default does, without a C++ compiler's minute.
    monkeypatch.setattr(torch, "compile", lambda f, **k: compile_(f, backend="aot_eager", **k))
    assert_close(finished(execution="compile", returns=RETRACE), finished(returns=RETRACE), 1e-4)


@pytest.mark.parametrize(
    ("agent", "others", "looks_ahead"),
    [
        ({"shared": False, "envs": 1, "warmup": 0, "normalise": False}, {"steps": 150}, True),
        ({"target_epsilon": 0.1}, {"returns": RETRACE, "seeds": (0, 1)}, True),
        ({"relabel": False}, {"dqn": True}, True),
        ({}, {"dqn": True}, False),
        ({"double": True}, {}, False),
        ({"capacity": 160}, {}, False),
        ({"updates": 2}, {}, False),
        ({}, {"features": GivenFeatures(learn_w=True)}, False),
    ],
)
def test_looking_ahead_changes_no_update(agent, others, looks_ahead, monkeypatch):
    arguments = {"agent": {"target_every": 23, "batch": 6, **agent}, "steps": 800, **others}
    ahead = finished(**arguments)
    assert (ahead.plan.lookahead > 1) == looks_ahead
    monkeypatch.setattr(plan, "LOOKAHEAD_SAMPLES", 0)
    assert_close(ahead, finished(**arguments), 1e-4)


@pytest.mark.cuda
@each_kind
def test_cuda_matches_the_cpu(kind):
    assert_close(finished(device="cuda", steps=200, **kind), finished(steps=200, **kind), 2e-3)


@pytest.mark.cuda
@each_kind
@pytest.mark.parametrize("execution", ["cuda_graph", "compile"])
def test_fast_paths_on_cuda_match_eager(kind, execution):
    torch.compiler.reset()
    arguments = {"device": "cuda", "seeds": (0, 1), **kind}
    assert_close(finished(execution=execution, **arguments), finished(**arguments), 1e-3)


@pytest.mark.cuda
def test_a_run_moves_between_gpu_and_cpu(tmp_path):
    for steps, device in ((2000, "cuda"), (3000, "cpu"), (4000, "cuda")):
        sfrl.train(tmp_path, quiet=True, **QUICK | {"steps": steps, "device": device})
    assert saved_state(tmp_path)["collector/step"] == 4000
    obs = np.random.default_rng(0).normal(size=(5, 6))
    on_gpu, on_cpu = (sfrl.load(tmp_path, device=device).psi(obs) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)

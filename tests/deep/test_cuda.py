"""A real GPU against the CPU, and its fast paths against the eager one."""

import numpy as np
import pytest
import torch

import sfrl
from tests.deep.test_devices import assert_close, each_kind
from tests.deep.test_pretend_gpu import CASES, outcome
from tests.support import QUICK, finished, saved_state

pytestmark = pytest.mark.cuda


@each_kind
def test_cuda_matches_the_cpu(kind):
    assert_close(finished(device="cuda", steps=200, **kind), finished(steps=200, **kind), 2e-3)


@each_kind
@pytest.mark.parametrize("execution", ["cuda_graph", "compile"])
def test_fast_paths_on_cuda_match_eager(kind, execution):
    torch.compiler.reset()
    arguments = {"device": "cuda", "seeds": (0, 1), **kind}
    assert_close(
        finished(execution=execution, **arguments), finished(execution="eager", **arguments), 1e-3
    )


def test_a_run_moves_between_gpu_and_cpu(tmp_path):
    for steps, device in ((2000, "cuda"), (3000, "cpu"), (4000, "cuda")):
        sfrl.train(tmp_path, quiet=True, **QUICK | {"steps": steps, "device": device})
    assert saved_state(tmp_path)["collector/step"] == 4000
    obs = np.random.default_rng(0).normal(size=(5, 6))
    on_gpu, on_cpu = (sfrl.load(tmp_path, device=device).psi(obs) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_graph_matches_eager_through_resume_and_load(case, tmp_path):
    graph, eager = (
        outcome(tmp_path / name, case, "cuda", name, stops=(40, 72))
        for name in ("cuda_graph", "eager")
    )
    for name, value in eager.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(graph[name], value, atol=1e-4, rtol=1e-4, err_msg=name)

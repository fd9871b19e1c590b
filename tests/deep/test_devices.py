"""The fast paths against the eager one, on a CPU."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from sfrl import SfrlError
from sfrl.core.estimators import ReturnSettings
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.cpu_graph import CpuGraph
from sfrl.deep.features.settings import LearnedFeatures
from tests.support import (
    OWN_TASKS,
    ROOT,
    assert_same_state,
    finished,
    trainer_for,
)

RETRACE = ReturnSettings(name="retrace", n=3, lam=0.9)
KINDS = {
    "default": {},
    "separate": {
        "agent": {"shared": False, "activation": "tanh", "target_gpi": False, "target_every": 5}
    },
    "retrace": {"agent": {"double": True, "target_epsilon": 0.1, "gpi": False}, "returns": RETRACE},
    "blends": {"agent": {"blends": True, "layer_norm": True, "activation": "gelu"}},
    "learned": {"features": LearnedFeatures(width=8, updates=3, hidden=(8,))},
    "dqn": {"dqn": True},
    **OWN_TASKS,
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def assert_close(ours, theirs, tolerance):
    for name, array in ours.policy_state().items():
        np.testing.assert_allclose(array, theirs.policy_state()[name], atol=tolerance, err_msg=name)


class ReadsItsLoss(Sfdqn):
    def losses(self, batch):
        terms = super().losses(batch)
        return terms if terms["td"].sum() > 0 else {}


@each_kind
def test_a_cpu_graph_gives_the_bits_of_eager_execution(kind):
    graph, eager = (finished(execution=name, seeds=(0, 1), **kind) for name in ("auto", "eager"))
    assert isinstance(graph.learner._update, CpuGraph)
    assert_same_state(graph.state(), eager.state())


@each_kind
def test_rounding_decides_nothing(kind):
    """Or another device, whose kernels round differently, would train another agent."""
    exact, nudged = (trainer_for(steps=200, **kind) for _ in range(2))
    random = torch.Generator().manual_seed(0)
    for weights in [*nudged.agent.parameters(), *nudged.features.parameters()]:
        weights.detach().mul_(1 + 1e-7 * torch.randn(weights.shape, generator=random))
    exact.train()
    nudged.train()
    assert_close(nudged, exact, 2e-3)


def test_a_graph_redraws_noise_refills_scratch_space_and_refuses_a_read():
    def noisy(x):
        return torch.zeros(3).add_(x).add_(torch.rand(3))

    graph = CpuGraph(noisy)
    for seed in range(4):
        results = []
        for function in (graph, noisy):
            torch.manual_seed(seed)
            results.append(function(torch.full((3,), seed)))
        assert torch.equal(*results)
    with pytest.raises(SfrlError, match="execution=eager"):
        finished(agent={"subclass": ReadsItsLoss}, execution="cpu_graph")


def test_training_never_loads_torchs_compiler():
    """It would load Triton, which crashes beside MuJoCo's OSMesa renderer."""
    script = "import sys, tests.support as s; s.finished(); print('torch._dynamo' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=ROOT)
    assert result.stdout == b"False\n", result.stderr


def test_the_compiled_path_matches_eager(monkeypatch):
    compile_, graphs = torch.compile, []

    def backend(graph, inputs):
        # This traces and functionalises as the default does, without a C++ compiler's minute.
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    monkeypatch.setattr(torch, "compile", lambda f, **k: compile_(f, backend=backend, **k))
    compiled, eager = (finished(execution=name, returns=RETRACE) for name in ("compile", "eager"))
    assert len(graphs) == 2  # acting and the losses, each in one piece
    assert_close(compiled, eager, 1e-4)

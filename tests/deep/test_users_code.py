"""A researcher's own torso, loss and GPI rule, from the examples and from ordinary PyTorch."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from torch import nn

import sfrl
from sfrl import SfrlError
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.networks.layers import StackedLinear
from sfrl.deep.networks.per_run import PerRun
from sfrl.runs import checkpoint
from tests.support import (
    QUICK,
    ROOT,
    SMALL,
    advanced,
    assert_same_state,
    evaluate,
    finished,
    rows_of,
    saved_state,
    trainer_for,
)

OBS = np.random.default_rng(0).uniform(-1, 1, (50, 6)).astype(np.float32)
CALLED = []


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def train(folder, steps=2000, **agent):
    return sfrl.train(folder, quiet=True, **QUICK | {"runs": 2, "steps": steps, "agent": agent})


class Everything(nn.Module):
    """Statistics, noise, a convolution, a lazy layer, a frozen one and one that is never used."""

    def __init__(self, space):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Unflatten(1, (1, 6)), nn.Conv1d(1, 3, 2), nn.BatchNorm1d(3), nn.Flatten()),
            *(nn.Dropout(0.1), nn.LazyLinear(8), nn.Linear(8, 8).requires_grad_(False)),
        )
        self.unused = nn.Linear(1, 1)

    def forward(self, obs):
        return self.layers(obs.mul_(2))


class Tied(nn.Module):
    """Uses one layer twice, and replaces a buffer."""

    def __init__(self, space):
        super().__init__()
        layer = nn.Linear(6, 6)
        self.layers = nn.Sequential(layer, nn.ReLU(), layer)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, obs):
        self.calls = self.calls + self.training
        return self.layers(obs)


class Counts(Sfdqn):
    def __init__(self, blueprint):
        super().__init__(blueprint)
        self.register_buffer("calls", torch.zeros(len(blueprint.seeds)))

    def losses(self, batch):
        self.calls = self.calls + 1
        return super().losses(batch)


class Stubborn(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.norm = nn.BatchNorm1d(6, momentum=None)  # reads its count on the host

    def forward(self, obs):
        return self.norm(obs)


class NotFlat(nn.Identity):
    def forward(self, obs):
        return obs[:, None]


def not_a_module(*arguments):
    CALLED.append(arguments)


class PredictsFeatures(Sfdqn):
    def __init__(self, blueprint, layer="stacked"):
        super().__init__(blueprint)
        sizes, generators = (self.network.hidden.width, 12), blueprint.generators("extra")
        self.extra = {
            "stacked": lambda: StackedLinear(*sizes, generators),
            "per_run": lambda: PerRun(lambda: nn.Linear(*sizes), generators),
            "plain": lambda: nn.Linear(*sizes),
        }[layer]()

    def losses(self, batch):
        error = self.extra(self.network.embed(batch.next_obs)) - batch.features
        return super().losses(batch) | {"phi": error.square()}


class Averages(Sfdqn):
    def losses(self, batch):
        return {"td": super().losses(batch)["td"].mean()}


class Contrary(Sfdqn):
    def gpi(self, q):
        return -q.amax(-2)


@pytest.mark.parametrize(
    "agent",
    [
        {"torso": "torso:Residual", "torso_kwargs": {"width": 16}},
        {"subclass": "extra_loss:SmoothSfdqn", "subclass_kwargs": {"weight": 0.1}, **SMALL},
        {"subclass": "gpi_rule:SoftGpi", **SMALL},
        {"torso": Everything},
    ],
    ids=["torso", "loss", "gpi", "everything"],
)
def test_each_door_trains_resumes_evaluates_loads_and_exports(tmp_path, agent):
    train(tmp_path / "cut", **agent)
    summary = train(tmp_path / "cut", 2400, **agent)
    whole = QUICK | {"runs": 2, "steps": 2400, "schedule_steps": 2000, "agent": agent}
    sfrl.train(tmp_path / "whole", quiet=True, **whole)
    for prefix in ("policy/", "learner/adam/", "learner/target/"):
        assert_same_state(*(saved_state(tmp_path / name, prefix) for name in ("cut", "whole")))
    again = evaluate(tmp_path / "cut")[1]
    assert again["runs"][1]["held_out"]["return"] == summary["runs"][1]["held_out"]["return"]

    policy = pickle.loads(pickle.dumps(sfrl.load(tmp_path / "cut", run=1)))
    assert not np.allclose(policy.psi(OBS), sfrl.load(tmp_path / "cut").psi(OBS))
    if "torso" in agent:
        exported = torch.export.export(policy.module(), (torch.tensor(OBS),)).module()
        np.testing.assert_allclose(exported(torch.tensor(OBS)).detach(), policy.psi(OBS), 1e-5)
    if "subclass_kwargs" in agent:
        assert rows_of(tmp_path / "cut")[-1]["loss/smooth"] > 0


def test_a_users_torso_learns_the_reacher(tmp_path):
    settings = QUICK | {"steps": 30_000, "agent": {"torso": "torso:Residual"}}
    summary = sfrl.train(
        tmp_path, quiet=True, **settings | {"eval": QUICK["eval"] | {"every": None}}
    )
    assert np.mean(summary["runs"][0]["train"]["score"]) > 0.75


@pytest.mark.parametrize(
    "arguments",
    [
        {"agent": {"torso": Everything, "shared": False}},
        {"agent": {"torso": "torso:Residual"}, "dqn": True},
        {"agent": {"subclass": PredictsFeatures}},
        {"agent": {"subclass": PredictsFeatures, "subclass_kwargs": {"layer": "per_run"}}},
    ],
    ids=str,
)
def test_users_layers_keep_the_runs_apart(arguments):
    generator = torch.get_rng_state()
    alone, beside = (finished(seeds=s, steps=160, **arguments) for s in ((5,), (1, 5)))
    w = np.eye(12)[0]
    np.testing.assert_allclose(beside.policy(1).q(OBS, w), alone.policy().q(OBS, w), atol=0.02)
    assert np.abs(beside.policy(0).q(OBS, w) - alone.policy().q(OBS, w)).max() > 0.05
    assert torch.equal(torch.get_rng_state(), generator)


def test_an_extra_term_is_lowered_with_its_own_layer():
    trainer = advanced(trainer_for({"subclass": PredictsFeatures}, steps=1000), 300)
    first = trainer.metrics()["loss/phi"]
    trainer.train()
    assert trainer.metrics()["loss/phi"] < first / 10


def test_a_gpi_rule_holds_in_acting_in_targets_and_in_the_policy():
    trainer = finished(agent={"subclass": Contrary})
    policy, obs = trainer.policy(), torch.tensor(OBS[None])
    worst = policy.q(OBS, "target_2").max(1).argmin(1)
    np.testing.assert_array_equal(policy.act(OBS, "target_2"), worst)
    np.testing.assert_array_equal(trainer.agent.act(obs, torch.full((1, 50), 2))[0], worst)
    np.testing.assert_array_equal(
        trainer.agent.target_actions(trainer.agent.psi(obs))[0, :, 2], worst
    )


def test_a_library_grows_with_its_torso(tmp_path):
    train(tmp_path / "first", torso=Everything)
    library = {"source": tmp_path / "first", "add": ["target_6"], "updates": 0}
    sfrl.train(tmp_path / "grown", quiet=True, steps=0, library=library, eval=QUICK["eval"])
    old, new = (sfrl.load(tmp_path / name, run=1).psi(OBS) for name in ("first", "grown"))
    np.testing.assert_allclose(new, old[:, [0, 1, 2, 3, 2]], atol=1e-5)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"torso": Stubborn}, r"the layer norm \(BatchNorm1d\) of Stubborn cannot run for several"),
        ({"torso": NotFlat}, r"one tensor \[batch, width\], and gave \[2, 1, 6\]"),
        ({"torso": "nowhere:Net"}, "cannot import agent.torso=nowhere:Net"),
        ({"torso": "torso:Residual", "torso_kwargs": {"depth": 1}}, "does not take.*depth"),
        ({"torso_kwargs": {"width": 1}}, "until torso names a class"),
        ({"torso": "torso:Residual", "bins": 3}, "bins has no effect"),
        ({"subclass": "sfrl.deep.agents.dqn:Dqn"}, "not a subclass of .*Sfdqn"),
        ({"subclass": PredictsFeatures, "subclass_kwargs": {"layer": "plain"}}, "no run axis"),
    ],
)
def test_what_cannot_work_is_named_before_anything_is_written(tmp_path, agent, message):
    with pytest.raises(SfrlError, match=message):
        train(tmp_path / "run", **agent)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("seeds", [(0,), (0, 1)])
def test_buffers_that_are_replaced_are_saved(seeds):
    trainer = finished(agent={"torso": Tied, "subclass": Counts}, seeds=seeds, steps=160)
    counts = [x.ravel().tolist() for name, x in trainer.policy_state().items() if "calls" in name]
    assert counts == [[trainer.learner.updates] * len(seeds)] * 2


def test_a_loss_that_mixes_the_runs_is_refused():
    with pytest.raises(SfrlError, match="must keep the run axis"):
        finished(agent={"subclass": Averages}, seeds=(0, 1))


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("torso", f"{__name__}:not_a_module", "is not a subclass of torch"),
        ("subclass", f"{__name__}:not_a_module", "is not a subclass of sfrl"),
        ("torso", "torso:Residual", "the network has changed since it was saved"),
    ],
)
def test_loading_calls_only_the_class_that_it_expects(trained, tmp_path, key, name, message):
    path = shutil.copy(trained / "checkpoint.safetensors", tmp_path)
    record, state = checkpoint.load(tmp_path / "checkpoint.safetensors")
    record["config"]["agent"][key] = name
    checkpoint.save(tmp_path / path, checkpoint.Checkpoint(record, state))
    with pytest.raises(SfrlError, match=message):
        sfrl.load(tmp_path)
    assert not CALLED

import shutil

import numpy as np
import pytest

import sfrl
from sfrl import SfrlError
from sfrl.cli import composition, request
from sfrl.cli.overrides import compose_config
from sfrl.core.dataset import Dataset
from tests.support import QUICK, SMALL, Ring, run, saved_state

W = [0, 1, 0.2, 0, -1]


def ring_data(count=403):
    random = np.random.default_rng(0)
    state, action = random.integers(4, size=count), random.integers(2, size=count)
    following = (state + 2 * action - 1) % 5
    arrays = {"obs": np.eye(5)[state], "action": action, "next_obs": np.eye(5)[following]}
    return arrays | {"features": np.eye(5)[following] + 0.1, "terminated": following == 4}


def test_psi_is_learned_from_arrays_with_no_simulator(tmp_path):
    dataset = {"source": ring_data(), "updates": 1000}
    settings = {"gamma": 0.7, "tasks": {"train": [W]}, "agent": SMALL | {"lr": 1e-2}, "runs": 2}
    summary = sfrl.train(tmp_path, quiet=True, dataset=dataset, **settings)
    mdp, policy = Ring.mdp(0.7), sfrl.load(tmp_path, run=1)
    exact = mdp.psi(mdp.optimal_policy(np.array(W)))
    np.testing.assert_allclose(policy.psi(np.eye(5))[:4, 0], exact[:4], atol=0.03)
    assert policy.predict(np.eye(5)[0], "feature_1") == 1
    assert sfrl.train(tmp_path, quiet=True, dataset=dataset, **settings) == summary
    with pytest.raises(SfrlError, match=r"dataset\.checksum was"):
        sfrl.train(tmp_path, dataset=dataset | {"source": ring_data(404)}, **settings)


def test_a_file_trains_from_the_command_line_and_may_then_be_gone(tmp_path):
    np.savez(tmp_path / "ring.npz", **ring_data())
    arguments = ["dataset.source=ring.npz", "dataset.updates=5", "run_dir=run"]
    assert "Training dataset_sfdqn" in run("train.py", *arguments, cwd=tmp_path).stdout
    (tmp_path / "ring.npz").unlink()
    assert "already finished" in run("train.py", *arguments, cwd=tmp_path).stdout


def test_an_environment_scores_the_result_and_can_play_on(tmp_path):
    settings = QUICK | {
        "env": {"id": "test/Ring-v0"},
        "dataset": {"source": ring_data(), "updates": 5},
    }
    for steps in (0, 80):
        summary = sfrl.train(tmp_path, quiet=True, **settings | {"steps": steps})
        assert np.isfinite(summary["runs"][0]["train"]["return"]).all()
    envs = saved_state(tmp_path)["replay/action"].shape[2]
    assert saved_state(tmp_path)["replay/action"].size == 403 + -403 % envs + 80


def test_nothing_is_played_after_a_dataset_unless_steps_is_stated(tmp_path):
    settings = {key: x for key, x in QUICK.items() if key != "steps"}
    dataset = {"source": ring_data(), "updates": 5}
    summary = sfrl.train(
        tmp_path, quiet=True, env={"id": "test/Ring-v0"}, dataset=dataset, **settings
    )
    assert summary["steps"] == 0


@pytest.mark.parametrize("parent", ["gymnasium_sfdqn", "reacher_sfdqn"])
@pytest.mark.parametrize(("own", "steps"), [("steps: 800", 800), ("", 0)])
def test_an_experiment_with_a_dataset_plays_only_steps_of_its_own(
    tmp_path, monkeypatch, parent, own, steps
):
    conf = shutil.copytree(composition.CONF, tmp_path / "conf")
    for module in (composition, request):
        monkeypatch.setattr(module, "CONF", conf)
    np.savez(data := tmp_path / "data.npz", **ring_data())
    text = f"# @package _global_\ndefaults: [{parent}]\ndataset:\n  source: {data}\n{own}"
    (conf / "experiment/mine.yaml").write_text(text)
    assert compose_config("experiment=mine", "env=gymnasium", "env.id=test/Ring-v0").steps == steps


def test_every_row_is_kept_and_only_unbroken_episodes_form_windows():
    obs, next_obs = [0, 1, 2, 7, 8, 9, 10], [1, 2, 3, 8, 9, 10, 11]
    ends = {"terminated": np.arange(7) == 0, "truncated": np.arange(7) == 4}
    data = Dataset({"obs": obs, "next_obs": next_obs, "action": [0] * 7, "features": obs, **ends})
    columns = {name: x[:, 0].T for name, x in data.as_played(2, 0.5, 1).items()}
    assert columns["obs"][0].tolist() == [[0, 1, 2, 7], [8, 9, 10, 0]]
    assert columns["follows"].ravel().tolist() == [0, 0, 1, 0, 1, 0, 1, 0]
    assert columns["discount"].ravel().tolist() == [0] + [0.5] * 6 + [0]


@pytest.mark.parametrize(
    ("arrays", "settings", "message"),
    [
        ({"terminated": None}, {}, "no array called 'terminated'"),
        ({"timeouts": np.zeros(403)}, {}, "'timeouts' is none of"),
        ({"action": np.zeros(3)}, {}, "403 obs, but 3 action"),
        ({"action": np.full(403, 0.5)}, {}, "action must hold one whole number"),
        ({"obs": np.full((403, 5), np.nan)}, {}, "obs holds NaN"),
        ({"next_obs": np.zeros((403, 4))}, {}, "obs and next_obs have the shapes"),
        ({}, {"env": {"kind": "reacher"}}, "5 values in a flat observation, and the environment 6"),
        ({}, {"returns": "retrace"}, "needs the dataset's `probability`"),
        ({}, {"steps": 100}, "cannot take steps"),
        ({}, {"agent": {"capacity": 80}}, "cannot hold the dataset"),
    ],
)
def test_a_dataset_that_cannot_work_is_refused(tmp_path, arrays, settings, message):
    arrays = {name: x for name, x in (ring_data() | arrays).items() if x is not None}
    with pytest.raises(SfrlError, match=message):
        sfrl.train(tmp_path / "run", dataset=arrays, **settings)
    assert not (tmp_path / "run").exists()

import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sfrl
from sfrl import SfrlError
from sfrl.runs import checkpoint
from sfrl.runs.folder import RunFolder
from tests.support import QUICK, ROOT

OBS = np.random.default_rng(0).uniform(-1, 1, (7, 6))


def test_act_is_gpi_over_psi_in_true_units(trained):
    policy, w = sfrl.load(trained), np.random.default_rng(1).normal(size=(7, 12))
    psi = policy.psi(OBS)
    assert psi.shape == (7, 4, 9, 12)
    horizon = 1 / (1 - RunFolder(trained).read_config().gamma)
    assert 0.7 * horizon < psi.mean() < 0.9 * horizon
    expected = np.einsum("bhaf,bf->bha", psi, w).max(1).argmax(1)
    np.testing.assert_array_equal(policy.act(OBS, w), expected)
    np.testing.assert_array_equal(policy.act(OBS, w[0]), (psi @ w[0]).max(1).argmax(1))
    assert not np.allclose(sfrl.load(trained, run=1).psi(OBS), psi)


def test_fit_task_shows_whether_the_features_can_express_it(trained):
    random = np.random.default_rng(0)
    policy, phi, w = sfrl.load(trained), random.normal(size=(200, 12)), random.normal(size=12)
    fit = policy.fit_task(phi @ w, features=phi)
    np.testing.assert_allclose(fit.w, w, atol=1e-5)
    assert fit.r2 > 0.999
    assert policy.fit_task(random.normal(size=200), features=phi).r2 < 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.act(OBS, np.ones(5)), r"w has shape \[5\]"),
        (lambda p: p.act(OBS, np.full(12, np.nan)), "w holds NaN"),
        (lambda p: p.psi(OBS[:, :4]), r"obs has shape \[7, 4\]"),
        (lambda p: p.fit_task(np.ones(7)), "features="),
        (lambda p: p.fit_task(np.ones(7), obs=OBS, action=[0] * 7, next_obs=OBS), "features="),
        (lambda p: p.fit_task(np.ones(3), features=np.ones((7, 12))), "reward has shape"),
    ],
)
def test_bad_arguments_are_named(trained, call, message):
    with pytest.raises(SfrlError, match=message):
        call(sfrl.load(trained))


def test_loading_needs_no_hydra_wandb_or_simulator(trained):
    script = f"""
import sys, sfrl
heavy = {{"hydra", "wandb", "mujoco", "numba", "matplotlib"}}
assert not (heavy | {{"torch"}}) & set(sys.modules)
import sfrl.cli.train, sfrl.cli.evaluate
assert not (heavy | {{"torch"}}) & set(sys.modules) - {{"hydra"}}
for name in heavy:
    sys.modules[name] = None
print(sfrl.load({str(trained)!r}).act([0] * 6, [1] * 12).shape)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, cwd=ROOT, text=True
    )
    assert result.stdout == "(1,)\n", result.stderr


def flip_a_weight(data, array):
    place = data.index(array.tobytes())
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data, weight: b"", "damaged"),
        (lambda data, weight: data[: len(data) // 2], "damaged"),
        (flip_a_weight, "fails its checksum"),
        (lambda data, weight: data.replace(b'"format":"2"', b'"format":"9"'), "format 9"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_named(trained, tmp_path, damage, message):
    source = trained / "checkpoint.safetensors"
    weight = checkpoint.load(source).state["policy/network.heads.linear.weight"]
    (tmp_path / source.name).write_bytes(damage(source.read_bytes(), weight))
    with pytest.raises(SfrlError, match=message):
        sfrl.load(tmp_path)


def test_a_run_still_opens_after_an_idle_settings_default_changes(trained, tmp_path):
    record, state = checkpoint.load(trained / "checkpoint.safetensors")
    record["config"]["library"]["updates"] += 1
    record["config"]["agent"]["blend_repulsion"] += 1
    checkpoint.save(tmp_path / "checkpoint.safetensors", checkpoint.Checkpoint(record, state))
    np.testing.assert_array_equal(sfrl.load(tmp_path).psi(OBS), sfrl.load(trained).psi(OBS))


def test_a_missing_checkpoint_or_run_is_named(trained, tmp_path):
    with pytest.raises(SfrlError, match="no checkpoint"):
        sfrl.load(tmp_path)
    with pytest.raises(SfrlError, match="runs 0 to 1"):
        sfrl.load(trained, run=2)


def test_a_policy_pickles_and_takes_tensors_and_names(trained):
    policy, w = pickle.loads(pickle.dumps(sfrl.load(trained))), np.eye(12)[5]
    expected = sfrl.load(trained).q(OBS, w)
    tensors = (torch.tensor(x, requires_grad=True) for x in (OBS, w))
    for arguments in (tensors, (OBS, "target_5"), (OBS, {"target_5": 1})):
        np.testing.assert_array_equal(policy.q(*arguments), expected)
    with pytest.raises(SfrlError, match="no feature is called 'target_12'"):
        policy.act(OBS, "target_12")


def test_psi_is_a_module_that_exports_for_any_batch(trained):
    policy, obs = sfrl.load(trained), torch.tensor(OBS).float()
    shapes = [{0: torch.export.Dim("batch")}]
    exported = torch.export.export(policy.module(), (obs[:3],), dynamic_shapes=shapes).module()
    np.testing.assert_allclose(exported(obs).detach(), policy.psi(OBS), rtol=1e-5)


class Dial(gymnasium.Env):
    """Pays for turning the dial to the side that the sign shows."""

    observation_space = spaces.Dict(
        sign=spaces.Discrete(2, start=3), noise=spaces.Box(0, 1, (2, 2))
    )
    action_space = spaces.Box(-2, 2, (1,))

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.obs = self.observation_space.sample()
        return self.obs, {}

    def step(self, action):
        return self.obs, action * (self.obs["sign"] - 3.5), True, False, {}


def test_predict_speaks_the_environments_own_spaces(tmp_path):
    sfrl.train(tmp_path, quiet=True, env=lambda: Dial(), **QUICK | {"steps": 4000})
    policy, noise = pickle.loads(pickle.dumps(sfrl.load(tmp_path))), np.ones((2, 2)) / 2
    for sign, best in ((3, -2), (4, 2), (4, 2)):
        action = policy.predict({"sign": sign, "noise": noise}, [1])
        assert action in Dial.action_space
        assert action.tolist() == [best]
        action *= 0  # which the next answer must not show
    with pytest.raises(SfrlError, match="not one observation of Dict"):
        policy.predict({"noise": noise}, [1])


def test_a_folder_that_recorded_no_spaces_predicts_too():
    policy = sfrl.load(Path(__file__).parent / "format_1/ring")
    assert policy.predict(2, "feature_3") == policy.act(np.eye(5)[2], np.eye(5)[3])[0]

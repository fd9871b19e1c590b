import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sfrl
from sfrl import SfrlError
from sfrl.runs import checkpoint
from sfrl.runs.folder import RunFolder
from tests.support import ROOT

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
        (lambda data, weight: data.replace(b'"format":"1"', b'"format":"9"'), "format 9"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_named(trained, tmp_path, damage, message):
    source = trained / "checkpoint.safetensors"
    weight = checkpoint.load(source).state["policy/weight0"]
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


@pytest.mark.parametrize(
    "kept", sorted(Path(__file__).parent.glob("format_*/*")), ids=lambda path: path.name
)
def test_folders_of_every_released_format_load_and_extend(kept, tmp_path):
    folder, expected = shutil.copytree(kept, tmp_path / "run"), np.load(kept / "expected.npz")
    q = sfrl.load(folder).q(expected["obs"], expected["w"])
    np.testing.assert_allclose(q, expected["q"], rtol=1e-4, atol=1e-5)
    settings = RunFolder(folder).read_config().model_dump(exclude={"experiment"})
    steps = settings.pop("steps") + 40
    assert sfrl.train(folder, quiet=True, steps=steps, **settings)["steps"] == steps

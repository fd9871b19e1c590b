"""Folders that each released format wrote. Their `expected.npz` was written along with them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

import sfrl
from tests.support import evaluate, report, saved_state

HERE = Path(__file__).parent


def kept_folders(names="*"):
    folders = sorted(path for name in names.split() for path in HERE.glob(f"format_*/{name}"))
    return pytest.mark.parametrize("kept", folders, ids=lambda x: f"{x.parent.name}-{x.name}")


def settings_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text()) | {"experiment": None}


@kept_folders()
def test_a_kept_folder_loads_evaluates_and_extends(kept, tmp_path):
    folder, expected = shutil.copytree(kept, tmp_path / "run"), np.load(kept / "expected.npz")
    q = sfrl.load(folder).q(expected["obs"], expected["w"])
    np.testing.assert_allclose(q, expected["q"], rtol=1e-4, atol=1e-5)
    assert evaluate(folder)[1]["runs"]

    settings = settings_of(folder)
    settings["steps"] += 40
    assert sfrl.train(folder, quiet=True, **settings)["steps"] == settings["steps"]
    extended = sfrl.load(folder).q(expected["obs"], expected["w"])
    # This needs replay, the target network and Adam's moments all to be as they were.
    if "extended_q" in expected:
        assert np.abs(extended - q).max() > 0.01
        np.testing.assert_allclose(extended, expected["extended_q"], atol=1e-5)


def test_all_kept_folders_are_reported(tmp_path):
    folders = sorted(HERE.glob("format_*"))
    assert len(folders) == 2
    for top in folders:
        groups = {row["group"] for row in report([top], tmp_path / top.name)}
        assert len(groups) == len(list(top.iterdir()))


@kept_folders("sfdqn separate grown")
def test_a_kept_folder_grows_with_its_heads_and_replay(kept, tmp_path):
    library = {"source": kept, "add": [[0.3] * len(np.load(kept / "expected.npz")["w"])]}
    evaluation = {"episodes": 1, "steps": 5}
    sfrl.train(tmp_path, quiet=True, steps=0, library=library | {"updates": 0}, eval=evaluation)
    obs = np.load(kept / "expected.npz")["obs"]
    np.testing.assert_allclose(sfrl.load(tmp_path).psi(obs)[:, :-1], sfrl.load(kept).psi(obs), 1e-5)
    ours, theirs = (saved_state(folder)["replay/features"] for folder in (tmp_path, kept))
    np.testing.assert_array_equal(np.sort(ours, 0), np.sort(theirs, 0))


def test_format_1s_replay_comes_through_whole():
    folder = HERE / "format_1/ring"
    order = "obs next_obs features action discount follows probability task reward"
    columns = [saved_state(folder)[f"replay/{name}"] for name in order.split()]
    rows = np.concatenate([x.reshape(*x.shape[:3], -1) for x in columns], 3, dtype=np.float32)
    np.testing.assert_array_equal(rows, load_file(folder / "checkpoint.safetensors")["replay/rows"])

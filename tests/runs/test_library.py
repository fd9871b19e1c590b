import numpy as np
import pytest

import sfrl
from sfrl import SfrlError
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.evaluation.rollout import Arena
from sfrl.tasks.library import blend
from tests.support import QUICK, SMALL, TRAINED, Ring, saved_state

RING = QUICK | {"env": {"kind": "gymnasium", "id": "test/Ring-v0"}, "gamma": 0.7}
RING |= {"returns": {"name": "one_step"}, "tasks": {"train": ["feature_4"]}}
OBS = np.random.default_rng(0).uniform(-1, 1, (5, 6))


def grow(source, folder, base=QUICK | TRAINED, steps=0, **library):
    settings = base | {"steps": steps, "library": {"source": str(source), **library}}
    return sfrl.train(folder, quiet=True, **settings)


def test_a_new_head_learns_its_exact_psi_from_stored_replay_alone(tmp_path):
    covering = {"epsilon": 1, "epsilon_final": 1, "capacity": 1200}
    base = RING | {"agent": {"kind": "sfdqn", "lr": 1e-2, **covering, **SMALL}}
    sfrl.train(tmp_path / "first", quiet=True, **base)
    before = {path: path.read_bytes() for path in (tmp_path / "first").glob("*.*")}
    w = np.array([0, 1, 0.2, 0, -1])
    summary = grow(tmp_path / "first", tmp_path / "grown", base, add=[w.tolist()], updates=1000)

    mdp = Ring.mdp(0.7)
    psi = sfrl.load(tmp_path / "grown").psi(np.eye(5))[:4, 1]
    np.testing.assert_allclose(psi, mdp.psi(mdp.optimal_policy(w))[:4], atol=0.05)
    assert summary["steps"] == 0
    assert summary["tasks"]["adapted"] == summary["tasks"]["train"][1:]
    assert before == {path: path.read_bytes() for path in (tmp_path / "first").glob("*.*")}


@pytest.mark.parametrize("shared", [True, False])
def test_old_heads_are_kept_and_a_new_one_starts_as_its_nearest(tmp_path, shared):
    base = QUICK | {"runs": 2, "agent": {"kind": "sfdqn", "shared": shared, **SMALL}}
    sfrl.train(tmp_path / "first", quiet=True, **base)
    summary = grow(tmp_path / "first", tmp_path / "grown", base, add=["target_6"], updates=0)
    old, new = (sfrl.load(tmp_path / name, run=1).psi(OBS) for name in ("first", "grown"))
    np.testing.assert_allclose(new, old[:, [0, 1, 2, 3, 2]], atol=1e-5)
    assert "target_6" not in summary["tasks"]["held_out"]


def test_a_library_can_play_on_and_keep_to_a_size_limit(trained, tmp_path):
    near_0 = [0.99] + [0] * 11
    add = ["target_6", near_0, "target_5"]
    summary = grow(trained, tmp_path, steps=400, add=add, updates=5, limit=5, min_distance=0.02)
    assert summary["tasks"]["train"] == [f"target_{i}" for i in (0, 5, 2, 3, 6)]
    grown, source = (saved_state(folder, "replay/") for folder in (tmp_path, trained))
    for name in source.keys() - {"replay/written"}:
        np.testing.assert_array_equal(grown[name][:-10], source[name])


def test_a_grown_run_resumes_without_its_source(tmp_path):
    sfrl.train(tmp_path / "first", quiet=True, **QUICK)
    library = {"add": ["target_6"], "updates": 5}
    grow(tmp_path / "first", tmp_path / "grown", QUICK, steps=400, **library)
    (tmp_path / "first/checkpoint.safetensors").unlink()
    assert grow(tmp_path / "first", tmp_path / "grown", QUICK, steps=800, **library)["steps"] == 800
    with pytest.raises(SfrlError, match=r"library\.add was"):
        grow(tmp_path / "first", tmp_path / "grown", QUICK, steps=800, add=["target_7"], updates=5)


def test_growth_that_cannot_work_is_refused(trained, tmp_path):
    with pytest.raises(SfrlError, match="needs gamma="):
        grow(trained, tmp_path, QUICK | {"gamma": 0.1}, add=["target_6"])
    with pytest.raises(SfrlError, match="nothing to add"):
        grow(trained, tmp_path, add=["target_0"])
    with pytest.raises(SfrlError, match="new run_dir"):
        grow(trained, trained, add=["target_6"])


def test_blends_join_neighbours_and_push_away_from_the_opposite_task():
    features = Arena(ReacherSettings(), 0.9, 1, 1, 0, seed=0).random_play(1000).features
    first = blend(np.eye(12)[:4], features, neighbours=1, repulsion=0.8)[0, :, :4].tolist()
    assert first[0] in ([0.5, 0, 0.5, 0], [0.5, 0, 0, 0.5])
    assert first[1] == [1, -0.8, 0, 0]

import numpy as np
import pytest

from sfrl.core.errors import SfrlError
from sfrl.envs.four_room.floor_plan import OBJECTS, START_OBS
from sfrl.linear.bases import features_of, grid_basis, room_basis
from sfrl.linear.settings import BasisSettings, TransferSettings
from sfrl.linear.values import encode

LOW, HIGH = np.array([-1.0, 0.0]), np.array([3.0, 0.5])
POINTS = np.vstack([np.random.default_rng(0).uniform(LOW, HIGH, (40, 2)), LOW, HIGH])


def features(points=POINTS, **settings):
    return features_of(grid_basis(BasisSettings(**settings), LOW, HIGH), points)


def test_radial_features_are_gaussians_around_a_regular_grid():
    centres = (np.indices((5, 5)).reshape(2, -1).T + 0.5) / 5
    distances = np.linalg.norm((POINTS - LOW)[:, None] / (HIGH - LOW) - centres, axis=2)
    exact = np.exp(-(distances**2) / (2 * 0.15**2))
    assert features(size=5, width=0.15) == pytest.approx(exact * (exact >= 1e-3))


def test_a_tabular_basis_marks_the_cell():
    cells = np.minimum((POINTS - LOW) / (HIGH - LOW) * 4, 3).astype(int)
    assert (features(kind="tabular", size=4) == np.eye(16)[cells @ [4, 1]]).all()


def test_each_tiling_has_one_active_tile_and_its_own_offset():
    assert (features(kind="tile", size=4, tilings=8).reshape(-1, 8, 25).sum(axis=2) == 1).all()
    line = np.column_stack([-1 + (np.arange(9) + 0.5) / 8, np.full(9, 0.2)])  # across one tile
    x = features(line, kind="tile", size=4, tilings=8)
    assert (x @ x[0]).tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("kind", ["tabular", "radial", "tile"])
def test_the_local_inventory_is_active_only_near_an_object_that_is_gone(kind):
    basis = room_basis(TransferSettings(basis={"kind": kind}, local_inventory=True))
    obs = np.tile(START_OBS, (3, 1))
    obs[:, :2] = OBJECTS[[0, 0, 3]]
    obs[1:, 2] = 1
    x = features_of(basis, obs)
    assert (x[:, basis.grid : -13].sum(axis=1) > 0).tolist() == [False, True, False]
    assert (x[:, -13:-1] == obs[:, 2:]).all()
    assert (x[:, -1] == 1).all()
    compiled = np.empty(basis.length)
    encode(basis, obs[1], compiled)
    assert compiled == pytest.approx(x[1], abs=1e-14)
    assert features_of(basis, obs[1:2])[0] == pytest.approx(x[1], abs=1e-14)


@pytest.mark.parametrize(
    ("high", "message"), [([1.0, np.inf], "finite range"), ([1.0] * 48, "more than 1,000,000")]
)
def test_a_grid_that_cannot_be_built_is_refused(high, message):
    with pytest.raises(SfrlError, match=message):
        grid_basis(BasisSettings(kind="tile"), np.zeros(len(high)), np.array(high))

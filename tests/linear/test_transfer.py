import numpy as np
import pytest

from sfrl.core.errors import SfrlError
from sfrl.core.state import part
from sfrl.display.four_room import TransferCurves, paths_figure, transfer_figure
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.four_room.floor_plan import START_OBS
from sfrl.linear.gpi import best_column, build_table
from sfrl.linear.methods import CONTROL
from sfrl.linear.policy import LinearPolicy
from sfrl.linear.settings import TransferSettings
from sfrl.linear.transfer import TransferTrainer
from sfrl.linear.transfer_loop import draw_policy

ROOM = FourRoomSettings(solid_walls=False)
LEARNED = {"size": 3, "tasks": 2, "updates": 25_000}


def transfer(steps, steps_per_task=20_000, seeds=(0,), threads=1, tasks=None, env=ROOM, **agent):
    return TransferTrainer(
        TransferSettings(**agent),
        env,
        gamma=0.95,
        seeds=seeds,
        steps=steps,
        steps_per_task=steps_per_task,
        tasks=tasks,
        threads=threads,
    )


def policy_of(trainer, **agent):
    return LinearPolicy(TransferSettings(**agent), part(trainer.state(), "policy"), run=0)


def play(policy, w, steps=300, copies=10):
    """Each step's obs, next obs and φ, as [step × copy, ...]."""
    env, rng = ROOM.build(range(copies)), np.random.default_rng(0)
    obs, rows = env.reset(), []
    for _ in range(steps):
        explore = rng.random(copies) < 0.15
        step = env.step(np.where(explore, rng.integers(4, size=copies), policy.act(obs, w)))
        rows.append((obs, step.final_obs, step.features))
        obs = step.obs
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


@pytest.fixture(scope="module")
def sfql():
    trainer = transfer(400_000, seeds=(0, 1))
    while trainer.step < 400_000:
        trainer.advance(400_000)
    return trainer


@pytest.mark.parametrize(
    ("baseline", "margin"),
    [
        ({"algorithm": "ql", "basis": {"width": 0.04}, "initial_q_weight": 0.1}, 3.0),
        ({"gpi": False}, 1.2),
        ({"initial_w": 0.0}, 1.2),
    ],
)
def test_sfql_transfers_better_than(finish, sfql, baseline, margin):
    other = finish(transfer(400_000, seeds=(0, 1), **baseline), 400_000)
    assert sfql.task_rewards().mean() > margin * other.task_rewards().mean() > 0


def test_prql_gains_on_a_repeated_task_only_by_reusing(finish):
    agent = {"algorithm": "prql", "basis": {"width": 0.04}, "initial_q_weight": 0.1}
    tasks = np.tile([0.0, 0, 0, 1], (10, 1))
    never, often = (
        finish(transfer(200_000, tasks=tasks, reuse_probability=chance, **agent), 200_000)
        for chance in (0.0, 0.5)
    )
    assert often.task_rewards()[0, 1:].mean() > 1.3 * never.task_rewards()[0, 1:].mean()


def test_the_saved_policy_knows_its_tasks_and_plays_a_new_one(sfql):
    policy, w = policy_of(sfql), np.array([0.6, 0.2, 0.4, 1.0])
    assert policy.psi(START_OBS).shape == (1, 20, 4, 4)
    assert np.median(np.abs(policy.weights - sfql.tasks[0])) < 0.02
    assert play(policy, w)[2][:, -1].sum() > 3 * play(policy, -w)[2][:, -1].sum() + 5


@pytest.mark.parametrize(
    "agent",
    [
        {"algorithm": "ql"},
        {"algorithm": "prql", "method": "retrace", "lam": 0.5},
        {"method": "true_online_sarsa", "lam": 0.8, "local_inventory": True},
        {"method": "peng", "lam": 0.5, "step_size": 0.01, "library_size": 1},
        {"learned_features": LEARNED},
    ],
)
def test_continuation_is_exact(check_exact_continuation, agent):
    check_exact_continuation(
        lambda seeds, steps, threads: transfer(steps, 4500, seeds, threads, **agent),
        stops=[1, 4321, 4500, 9000, 9001, 13_777, 20_000],
    )


@pytest.mark.parametrize("method", CONTROL)
def test_every_control_method_can_be_sfqls_learner(finish, method):
    agent = {"method": method, "basis": {"kind": "tile", "tilings": 2}, "step_size": 0.02}
    one_step, traced = (
        policy_of(finish(transfer(4000, 2000, lam=lam, **agent), 4000), **agent).psi(START_OBS)
        for lam in (0.0, 0.6)
    )
    assert 1e-4 < np.abs(traced - one_step).max() < 1


@pytest.mark.parametrize("gpi", [True, False])
def test_an_old_head_goes_on_learning_only_through_gpi(finish, gpi):
    trainer = transfer(60_000, gpi=gpi)
    before = policy_of(finish(trainer, 20_000)).psi(START_OBS)
    after = policy_of(finish(trainer, 60_000)).psi(START_OBS)
    assert np.allclose(before[:, 0], after[:, 0], rtol=0, atol=1e-12) != gpi


@pytest.mark.parametrize(
    ("library", "heads"),
    [({}, 6), ({"library_size": 2}, 3), ({"library_distance": 100.0}, 2), ({"algorithm": "ql"}, 1)],
)
def test_the_library_keeps_its_bounds(finish, library, heads):
    assert finish(transfer(6000, 1000, **library), 6000).metrics()["train/heads"] == heads


def test_rewards_are_recorded_in_order_and_reported_once(finish):
    tasks = np.array([[0.0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0], [-1, -1, -1, -1]])
    trainer = transfer(70_000, tasks=tasks)
    early = finish(trainer, 40_000).metrics()["train/return_mean"]
    late = finish(trainer, 70_000).metrics()["train/return_mean"]
    rewards = trainer.task_rewards()[0]
    assert np.sign(rewards).tolist() == [0, 1, 0, -1]
    assert [early[0], late[0]] == pytest.approx([rewards[1] / 2, rewards[3] / 1.5])
    assert not np.diff(trainer.accumulated_rewards()[0, 3, 9:]).any()


@pytest.mark.parametrize(("name", "value"), [("step_size", 5), ("w_step_size", 1e9)])
def test_divergence_freezes_the_run_and_names_the_step_size(finish, name, value):
    trainer = finish(transfer(60_000, **{name: value}), 50_000)
    frozen = trainer.state()["policy/thetas"]
    assert trainer.diverged.all()
    assert np.isfinite(frozen).all()
    assert (finish(trainer, 60_000).state()["policy/thetas"] == frozen).all()
    assert f"agent.{name}={value:g}" in trainer.divergence_message()


def test_where_diverged_runs_end_does_not_depend_on_the_slices():
    sliced, whole = (transfer(60_000, 1000, seeds=(0, 1), step_size=0.2) for _ in range(2))
    while not sliced.diverged.all():
        sliced.advance(sliced.step + 1)
    while not whole.diverged.all():
        whole.advance(60_000)
    assert whole.step == sliced.step < 60_000
    np.testing.assert_array_equal(whole.task_rewards(), sliced.task_rewards())


def test_the_memory_estimate_covers_the_state(sfql):
    size = sum(x.nbytes for x in sfql.state().values())
    sizes = {"runs": 2, "steps": 400_000, "steps_per_task": 20_000}
    assert size < TransferTrainer.memory_bytes(TransferSettings(), **sizes) < 2 * size


@pytest.mark.parametrize("heads", [1, 5, 67])
@pytest.mark.parametrize("offset", [-3, 0])  # all values negative, or of both signs
def test_the_gpi_table_picks_the_best_head_and_action(heads, offset):
    rng = np.random.default_rng(heads)
    thetas, w = rng.normal(offset, size=(heads, 3, 4, 30)), rng.random(3)
    table = build_table(thetas, w)
    for x in rng.random((20, 30)) * (rng.random((20, 30)) < 0.5):
        assert best_column(table, x, heads * 4) == np.einsum("hkai,k,i->ha", thetas, w, x).argmax()


def test_prql_draws_policies_by_a_softmax_of_their_mean_returns():
    scores = np.array([[6.0, 3], [0, 0], [-1, 1]])
    draws = [draw_policy(scores, 0.5, u, np.empty(3)) for u in np.arange(1000) / 1000]
    odds = np.exp(0.5 * np.array([2, 0, -1]))
    assert np.bincount(draws) / 1000 == pytest.approx(odds / odds.sum(), abs=2e-3)


def test_a_value_learner_acts_but_has_no_psi(finish):
    policy = policy_of(finish(transfer(3000, 1000, algorithm="prql"), 3000), algorithm="prql")
    assert policy.q(START_OBS, policy.weights[0]).shape == (1, 1, 4)
    with pytest.raises(SfrlError, match="values, not ψ"):
        policy.psi(START_OBS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": np.ones((3, 2))}, "finite weight for each"),
        ({"tasks": np.ones((2, 4))}, "only 2 are listed"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises(SfrlError, match=message):
        transfer(30, 10, **arguments)


def test_figures_draw_running_means_and_paths():
    curves = TransferCurves(np.array([[1.0, 3, 8], [3, 5, 4]]), np.array([[1.0, 4], [3, 4]]))
    figure = transfer_figure({r"$\no$": curves})
    figure.draw_without_rendering()
    assert [axes.lines[0].get_ydata().tolist() for axes in figure.axes] == [[2, 3, 4], [0, 2, 4]]
    paths = np.random.default_rng(0).random((5, 7, 2))
    assert (paths_figure(np.ones((5, 4)), paths).axes[4].lines[0].get_xydata() == paths[4]).all()

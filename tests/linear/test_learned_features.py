import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

import sfrl
from sfrl.core.state import part
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.four_room.floor_plan import ends_episode
from sfrl.evaluation.evaluator import Evaluator
from sfrl.evaluation.settings import EvalSettings
from sfrl.linear.bases import identity_basis, room_basis
from sfrl.linear.input_selection import select_inputs
from sfrl.linear.learned_features import FeatureFit
from sfrl.linear.policy import LinearPolicy
from sfrl.linear.settings import TransferSettings
from sfrl.linear.transfer import TransferTrainer
from sfrl.tasks.lists import Tasks

SIGMOID_RUN = Path(__file__).parents[1] / "runs/format_1/four_room_learned"


@pytest.fixture(scope="module")
def anywhere():
    """Random steps from random places and inventories: obs, next obs, φ and terminated."""
    rng, copies = np.random.default_rng(0), 6000
    obs = np.column_stack([rng.random((copies, 2)), rng.random((copies, 12)) < 0.3])
    env = FourRoomSettings().build(range(copies))
    env.restore(env.state() | {"obs": obs})
    step = env.step(rng.integers(4, size=copies))
    return obs, step.final_obs, step.features, step.terminated


@pytest.fixture
def trained(finish):
    def policy_and_tasks(steps, steps_per_task, listed=None, **learned):
        agent = TransferSettings(epsilon=0.5, w_step_size=0.2, learned_features=learned)
        sizes = {"steps": steps, "steps_per_task": steps_per_task}
        trainer = TransferTrainer(
            agent, FourRoomSettings(), gamma=0.95, seeds=[0], tasks=listed, **sizes
        )
        state = part(finish(trainer, steps).state(), "policy")
        return LinearPolicy(agent, state, run=0), trainer.tasks[0]

    return policy_and_tasks


@pytest.mark.parametrize("size", [4, 8])
def test_learned_features_pay_for_events_and_for_nothing_else(trained, anywhere, size):
    obs, next_obs, phi, _ = anywhere
    policy, tasks = trained(300_000, 20_000, size=size, tasks=12, updates=300_000)
    learned = policy.features(obs, np.zeros(len(obs)), next_obs)
    # The agent would loiter wherever a step with no event seemed to pay.
    assert not learned[~phi.any(axis=1)].any()
    assert policy.fit_task(
        phi @ [0.9, -0.7, 0.5, 0.2], obs=obs, action=np.zeros(len(obs)), next_obs=next_obs
    ).r2 == pytest.approx(1, abs=0.01)
    # The training loop's own φ̃ is the same: the w that it learned predicts the last task.
    assert np.corrcoef(learned @ policy.weights[-1], phi @ tasks[-1])[0, 1] > 0.95
    assert learned.shape[1] == size

    # Random play soon meets some kinds of object, and only late the others and the goal.
    w = [0.9, -0.7, 0.5, 1]
    env = gymnasium.make("sfrl/FourRoom-v0", task=w)
    assert policy.fit_task(env, samples=1000).coverage < 0.7
    np.testing.assert_allclose(learned @ policy.fit_task(env).w, phi @ w, atol=0.1)
    held_out = {"held_out": Tasks(["w"], np.array([w]))}
    (told,) = Evaluator(FourRoomSettings(), 0.95, EvalSettings(), held_out).told(policy)
    np.testing.assert_allclose(learned @ told, phi @ w, atol=0.1)


def test_tasks_that_never_pay_leave_no_features(trained, anywhere):
    obs, next_obs, _, _ = anywhere
    policy, _ = trained(3000, 1000, np.zeros((3, 4)), size=2, tasks=2, updates=10)
    assert not policy.features(obs, np.zeros(len(obs)), next_obs).any()
    assert np.isfinite(policy.psi(obs[:1])).all()


def test_a_saved_policy_ends_episodes_where_the_environment_does(anywhere):
    _, next_obs, _, terminated = anywhere
    assert terminated.any()
    np.testing.assert_array_equal(ends_episode(next_obs), terminated)


def test_selection_finds_dense_and_rare_inputs_and_drops_a_stand_in():
    rng = np.random.default_rng(0)
    obs, next_obs = rng.normal(size=(2, 900, 5))
    next_obs[:, 4] = next_obs[:, 0] + next_obs[:, 1] + 0.2 * rng.normal(size=900)
    tasks, terminated = np.arange(900) % 3, np.arange(900) == 7
    w = np.array([[1, 0.8, 0.3], [-0.7, -1, 0.1], [0.5, 0.6, -0.2]])[tasks]
    paying = np.column_stack([next_obs[:, :2], (next_obs - obs)[:, 3]])
    rewards = (w * paying).sum(axis=1) + terminated
    samples = np.column_stack([obs, next_obs, terminated, rewards, tasks]).astype(np.float32)
    assert sorted(select_inputs(identity_basis(5), samples).inputs) == [0, 1, 5 + 3, 10]


def test_a_fit_continues_exactly_from_any_piece(anywhere):
    obs, next_obs, phi, terminated = anywhere
    agent = TransferSettings(learned_features={"size": 3, "tasks": 2, "updates": 25_000})
    whole, parted = (FeatureFit(agent.learned_features, room_basis(agent), 0) for _ in range(2))
    moves = np.column_stack([obs, next_obs, terminated])
    for task, w in enumerate([[1, 0, -1, 1], [0.5, 1, 0, 1]]):
        whole.collect(moves, phi @ w, task, np.linspace(0, 1, len(moves)))
    parted.restore(whole.state())
    whole.advance(3)
    while parted.pending:
        parted.advance(1)
        parted.restore(parted.state())
    assert whole.model.weights.shape[0] == 2  # two tasks need no third feature
    np.testing.assert_array_equal(parted.model.weights, whole.model.weights)


def test_a_run_that_was_saved_with_sigmoid_features_keeps_them(tmp_path):
    folder = shutil.copytree(SIGMOID_RUN, tmp_path / "run")
    kept = np.load(folder / "expected.npz")
    transitions = (kept["obs"], np.zeros(len(kept["obs"])), kept["next_obs"])
    np.testing.assert_allclose(sfrl.load(folder).features(*transitions), kept["features"])
    settings = yaml.safe_load((folder / "config.yaml").read_text()) | {"experiment": None}
    sfrl.train(folder, quiet=True, **settings | {"steps": 9001})
    np.testing.assert_allclose(sfrl.load(folder).features(*transitions), kept["features"])


def test_an_unfinished_sigmoid_fit_starts_again_from_its_samples(anywhere):
    obs, next_obs, phi, _ = anywhere
    agent = TransferSettings(basis={"size": 3}, learned_features={"size": 3, "updates": 10})
    samples = np.column_stack([obs, next_obs, phi[:, -1], np.zeros(len(obs))]).astype(np.float32)
    state = part(load_file(SIGMOID_RUN / "checkpoint.safetensors"), "runs/0/fit")
    fit = FeatureFit(agent.learned_features, room_basis(agent), 0)
    fit.restore(state | {"samples": samples})
    fit.advance(1)
    assert not fit.model.sigmoid
    assert fit.model.inputs.tolist() == [fit.model.weights.shape[1] - 1]

"""Tasks that are known only by their rewards: fits, keyword arguments and growth."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import sfrl
from sfrl import SfrlError
from sfrl.core.experience import Experience
from sfrl.core.fit import fit_weights
from sfrl.core.labelling import as_rates, gathered, shows_goal
from sfrl.core.samples import Samples
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.gym.tasks import TaskCopies
from tests.support import assert_same_state, evaluate, report, rows_of, saved_state

MADE = []


class Corridor(gymnasium.Env):
    """Seven cells. Reaching the goal pays 1 and ends it, and so does the pit in cell 0, for −1."""

    observation_space = spaces.Dict({"cell": spaces.Discrete(7)})
    action_space = spaces.Discrete(2, start=5)

    def __init__(self, goal):
        if goal > 6:
            raise ValueError("no such cell")
        self.goal = goal
        MADE.append(goal)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(1, 7))
        return {"cell": self.cell}, {}

    def step(self, action):
        self.cell = min(self.cell + {5: -1, 6: 1}[action], 6)
        reward = float(self.cell == self.goal) - (self.cell == 0)
        return {"cell": self.cell}, reward, reward != 0, False, {}


gymnasium.register("test/Corridor-v0", Corridor, max_episode_steps=8)
CORRIDOR = {
    "experiment": "gymnasium_rewards",
    "env": {"id": "test/Corridor-v0"},
    "tasks": {"train": [{"goal": 2}, {"goal": 6}], "held_out": [{"goal": 4}]},
    "features": {"width": 8, "centres": 16, "updates": 80, "hidden": [16], "rounds": 1},
    "agent": {"envs": 4, "hidden": [32], "batch": 32, "lr": 1e-2, "hold": 2},
    "eval": {"episodes": 8, "every": 2000, "fit_samples": 100},
    "steps": 2000,
    "device": "cpu",
    "quiet": True,
}
TINY = CORRIDOR | {"steps": 200, "schedule_steps": 200}
TINY["features"] = TINY["features"] | {"updates": 3}


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    folder, early = tmp_path_factory.mktemp("corridor"), set()

    def watch(row):
        early.update(MADE if row["step"] < CORRIDOR["steps"] else ())

    MADE.clear()
    return folder, sfrl.train(folder, callback=watch, runs=2, **CORRIDOR), early


def test_a_held_out_goal_is_reached_and_first_made_after_training(corridor, tmp_path):
    folder, summary, made_early = corridor
    assert made_early == {2, 6}
    assert summary["tasks"]["held_out"] == ["goal=4"]
    for run in summary["runs"]:
        assert run["held_out"]["return"] == [1]
        assert run["train"]["return"] == [1, 1]
    assert ["held_out/return_mean" in row for row in rows_of(folder)] == [False] * 2 + [True] * 2
    assert "held_out" in {row["split"] for row in report([folder], tmp_path)}
    _, again = evaluate(folder, run=1, tasks={"held_out": [{"name": "far", "kwargs": {"goal": 5}}]})
    assert again["tasks"]["held_out"] == ["far"]
    assert again["runs"][0]["held_out"]["return"] == [1]


def test_a_function_and_an_environment_each_give_a_task(corridor):
    policy, calls = sfrl.load(corridor[0], run=1), []

    def reward(obs, action, next_obs):
        calls.append((obs["cell"], action, next_obs["cell"]))
        return (next_obs["cell"] == 4) - float(next_obs["cell"] == 0), next_obs["cell"] == 4

    fits = policy.fit_task(reward, samples=300), policy.fit_task(Corridor(4), samples=300)
    assert len(calls) == 300
    assert all(min(cell + 2 * action - 11, 6) == reached for cell, action, reached in calls)
    for fit in fits:
        assert [policy.predict({"cell": cell}, fit.w) for cell in (1, 3, 5, 6)] == [6, 6, 5, 5]
        assert min(fit.r2, fit.coverage) > 0.9


def test_a_rare_reward_is_looked_for_in_more_play(corridor):
    policy, env = sfrl.load(corridor[0]), Corridor(4)
    env.steps, step = 0, env.step

    def pays_late(action):
        env.steps += 1
        env.goal = 4 if env.steps > 1000 else 9
        return step(action)

    env.step = pays_late
    w = policy.fit_task(env).w
    assert env.steps == 1000 + 2000
    assert [policy.predict({"cell": cell}, w) for cell in (3, 5)] == [6, 5]


def longer_corridor():
    env = Corridor(4)
    env.observation_space = spaces.Dict({"cell": spaces.Discrete(9)})
    return env


@pytest.mark.parametrize(
    ("reward", "options", "message"),
    [
        (lambda *_: None, {}, "reward must be one finite number"),
        (lambda *_: (1, [True, False]), {}, "terminated must be one"),
        (lambda *_: 0, {"samples": 50}, "was 0 in all 50 transitions"),
        (lambda *_: 1, {"ridge": -1}, "must not be negative"),
        (lambda *_: 1, {"ridge": np.nan}, "ridge holds NaN"),
        (Corridor, {}, "made for the task"),
        (longer_corridor(), {}, "observation space is"),
    ],
)
def test_a_task_that_cannot_be_fitted_is_refused(corridor, reward, options, message):
    with pytest.raises(SfrlError, match=message):
        sfrl.load(corridor[0]).fit_task(reward, **options)


def arrivals(cells, rewards, ended):
    cells = np.array(cells, float)[:, None]
    return Samples(cells - 1, np.zeros(len(cells)), cells, np.c_[rewards], np.array(ended, bool))


@pytest.mark.parametrize(
    ("usual", "goal", "pit"), [(0, 1, -1), (-1, -1, -30), (0, 1, 0)], ids=["+1", "-1", "holes"]
)
def test_a_pit_does_not_end_the_search_for_a_goal(usual, goal, pit):
    def play(count):
        kinds = np.select([np.arange(count) % 400 == 1, np.arange(count) % 10 == 0], [1, 2])
        return arrivals(kinds, np.array([usual, goal, pit])[kinds], kinds > 0)

    assert len(gathered(play, 1000, shows_goal).obs) == 4000


def test_an_ending_is_the_tasks_own_by_where_it_is_and_not_by_what_it_pays():
    # The training tasks all end in a pit at 0 and at an exit at 9.
    experience = arrivals([0, 3, 4, 5, 9], [-1, 0, 0, 0, 2], [1, 0, 0, 0, 1])
    new = arrivals([0, 0.1, 4, 4.2, 5], [-8, -8, 1, 4, 1], [1, 1, 1, 1, 0])
    assert as_rates(new, experience, gamma=0.75).tolist() == [-8, -8, 0.25, 1, 1]


def test_only_an_ending_that_all_tasks_share_is_a_termination():
    env = GymnasiumSettings(id="test/Corridor-v0", features="task")
    task, random, seen = np.array([0, 1, 1, 0]), np.random.default_rng(0), set()
    with TaskCopies(env, [{"goal": 3}, {"goal": 6}], task, range(4), gamma=0.75) as copies:
        copies.reset()
        for _ in range(60):
            step = copies.step(random.integers(2, size=4))
            rows = task, step.final_obs.argmax(1), step.features[:, 0], step.terminated
            seen |= {row for row in zip(*(x.tolist() for x in rows), strict=True) if row[2]}
    goals = {(0, 3, 0.25, False), (1, 6, 0.25, False)}
    assert seen >= goals | {(0, 0, -1, True)}
    assert {row for row in seen if row[1]} == goals


def test_keyword_tasks_resume_exactly_and_each_gets_a_copy(tmp_path):
    many = TINY | {"agent": {"hidden": [8], "batch": 8}, "steps": 128}
    many |= {"tasks": {"train": [{"goal": 2 + i % 2} for i in range(17)], "validation": []}}
    sfrl.train(tmp_path / "whole", **many)
    sfrl.train(tmp_path / "parts", **many | {"steps": 96})
    sfrl.train(tmp_path / "parts", **many)
    whole, parts = (saved_state(tmp_path / name, "policy/") for name in ("whole", "parts"))
    assert_same_state(whole, parts)
    assert set(saved_state(tmp_path / "whole")["replay/task"].ravel()) == set(range(17))


def test_training_is_kept_when_a_held_out_task_cannot_be_made(tmp_path):
    with pytest.raises(ValueError, match="no such cell"):
        sfrl.train(tmp_path, **TINY | {"tasks": {"train": [{"goal": 2}], "held_out": {"goal": 9}}})
    assert evaluate(tmp_path, tasks={"held_out": [{"goal": 3}]})[1]["steps"] == 200


def test_a_held_out_task_with_other_spaces_is_named(corridor, monkeypatch):
    def init(self, goal):
        self.goal, self.action_space = goal, spaces.Discrete(2 + (goal == 5), start=5)

    monkeypatch.setattr(Corridor, "__init__", init)
    monkeypatch.setattr(Corridor, "step", lambda *_: ({"cell": 1}, 0.0, True, False, {}))
    with pytest.raises(SfrlError, match=r"Discrete\(3, start=5\) for goal=5"):
        evaluate(corridor[0], run=0, tasks={"train": [], "validation": [], "held_out": {"goal": 5}})


def mirrored_for_goal_6(goal):
    turned = lambda action: 11 - action if goal == 6 else action  # noqa: E731
    return gymnasium.wrappers.TransformAction(Corridor(goal), turned, Corridor.action_space)


def with_a_free_pit(goal):
    return gymnasium.wrappers.ClipReward(gymnasium.make("test/Corridor-v0", goal=goal), 0, 1)


def test_a_training_task_that_never_paid_is_named(tmp_path):
    own = {"env": with_a_free_pit, "tasks": {"train": [{"goal": 4}, {"goal": -1}]}}
    (note,) = sfrl.train(tmp_path, **TINY | own)["runs"][0]["notes"]
    assert note.startswith("The reward of tasks.train[1] never fired")


def showing_its_goal(goal):
    space = spaces.Box(0, 6, (2,))
    shown = lambda obs: np.array([obs["cell"], goal])  # noqa: E731
    return gymnasium.wrappers.TransformObservation(Corridor(goal), shown, space)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": {}}, "list the training tasks as keyword arguments"),
        ({"tasks": {"train": [[1, 0]]}}, "a dict of keyword arguments"),
        ({"tasks": {"train": [{"goal": 2}], "held_out": [{"gaol": 3}]}}, "'gaol'"),
        ({"features": "given"}, "needs features=learned"),
        ({"agent": {"envs": 1}}, "agent.envs=2"),
        ({"env": showing_its_goal}, r"values \[1\] of the flat observation show the task"),
        ({"env": mirrored_for_goal_6}, "leads elsewhere for goal=6 than for goal=2"),
    ],
)
def test_keyword_tasks_that_cannot_be_learned_are_refused(tmp_path, change, message):
    with pytest.raises(SfrlError, match=message):
        sfrl.train(tmp_path / "run", **TINY | change)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("kept", ["format_2/ring", "format_1/learned"])
def test_a_library_grows_from_a_source_that_knew_only_rewards(kept, tmp_path):
    source = Path(__file__).parent / kept
    old, added = sfrl.load(source), [0.5, -1, 0, 0, 2] if "ring" in kept else [1, -1]
    settings = {"library": {"source": source, "add": [added], "updates": 2}, "quiet": True}
    settings |= {
        "eval": {"episodes": 1, "steps": 5, "fit_samples": 100, "weights": 0, "every": 999}
    }
    sfrl.train(tmp_path, steps=40, **settings)
    sfrl.train(tmp_path, steps=80, **settings)
    new = sfrl.load(tmp_path)
    np.testing.assert_array_equal(new.weights[:-1], old.weights)
    if old.learned_features:
        np.testing.assert_array_equal(*(x.seen_features(old.experience) for x in (old, new)))
        assert new.weights[-1].any()
    else:
        phi = old.experience.features
        np.testing.assert_allclose(phi @ new.weights[-1], phi @ added, atol=1e-4)


def test_a_library_of_keyword_tasks_learns_an_added_goal(tmp_path):
    base = CORRIDOR | {"agent": CORRIDOR["agent"] | {"kind": "sfdqn"}, "steps": 800}
    sfrl.train(tmp_path / "first", **base)
    library = {"source": tmp_path / "first", "add": [{"goal": 4}], "updates": 200}
    summary = sfrl.train(tmp_path / "grown", **base | {"steps": 40, "library": library})
    assert summary["tasks"]["adapted"] == ["goal=4"]
    assert summary["runs"][0]["adapted"]["return"] == [1]
    library["add"] = [{"goal": goal} for goal in (3, 4, 5)]
    with pytest.raises(SfrlError, match="too few to play 5 tasks"):
        sfrl.train(tmp_path / "crowded", **base | {"steps": 40, "library": library})


def test_an_old_runs_features_are_its_own_and_its_replay_is_labelled():
    folder = Path(__file__).parent / "format_1/learned"
    policy, replay = sfrl.load(folder), saved_state(folder, "replay/")
    columns = [np.concatenate(replay[f"replay/{x}"][:, 0]) for x in ("obs", "action", "next_obs")]
    stored = np.concatenate(replay["replay/features"][:, 0])
    np.testing.assert_allclose(policy.features(*columns), stored, atol=1e-4)
    labelled = []
    policy.fit_task(lambda obs, action, next_obs: labelled.append(obs) or len(labelled))
    assert np.isin(np.array(labelled, np.float32), columns[0]).all()


def test_given_features_are_fitted_to_a_function_and_both_fits_are_reported(trained):
    def reward(obs, action, next_obs):
        turns = next_obs[:2] + 1j * next_obs[2:4]
        return 1 - abs(0.12 * turns[0] * (1 + turns[1]) - 0.22)

    np.testing.assert_allclose(sfrl.load(trained).fit_task(reward).w, np.eye(12)[4], atol=0.01)
    out, summary = evaluate(trained, run=0, fit=True, eval={"fit_samples": 50, "steps": 5})
    held_out = summary["runs"][0]["held_out"]
    assert held_out["replay_coverage"][0] > held_out["coverage"][0]
    assert (out / "held_out_from_replay.csv").exists()


def test_coverage_is_the_share_of_experience_that_the_samples_span():
    experience = np.eye(3)[[0] * 5 + [1] * 3 + [2] * 2] * [1, 1e-4, 1e4]
    assert fit_weights(experience[:8], np.ones(8), experience=experience).coverage == 0.8
    line = np.stack([np.ones(100), np.arange(100)], 1)
    assert fit_weights(line[20:50], np.arange(30), experience=line).coverage == 0.3


def test_experience_is_a_uniform_sample_however_it_arrives():
    numbers = np.arange(40_000).reshape(-1, 1, 1000, 1)
    steps = dict.fromkeys(("obs", "next_obs", "features"), numbers)
    steps |= dict.fromkeys(("action", "discount"), numbers[..., 0])
    at_once, in_steps = Experience(1), Experience(1)
    at_once.add_steps(steps)
    for time in range(len(numbers)):
        in_steps.add({name: x[time] for name, x in steps.items()})
        in_steps.restore(in_steps.state())
    assert_same_state(at_once.state(), in_steps.state())
    counts = np.bincount(at_once.of(0).obs[:, 0] // 10_000)
    np.testing.assert_allclose(counts, 8192 / 4, rtol=0.07)

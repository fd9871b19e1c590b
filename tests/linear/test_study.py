import numpy as np
import pytest

from sfrl.core.errors import SfrlError
from sfrl.display.traces import study_figure
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.envs.random_walk import RandomWalkSettings
from sfrl.linear.methods import CONTROL, FORWARD_VIEWS, PREDICTION
from sfrl.linear.settings import StudySettings
from sfrl.linear.study import StudyTrainer

CLIFF = GymnasiumSettings(id="CliffWalking-v1", features="reward")
CAR = GymnasiumSettings(id="MountainCar-v0", features="reward", time_limit=40)


def study(env, steps, seeds=(0,), threads=1, w=None, **agent):
    if isinstance(env, RandomWalkSettings):
        agent, w = {"basis": {"kind": "tabular", "size": env.states}} | agent, w or [-1, 1]
    settings = StudySettings(**agent)
    return StudyTrainer(
        settings, env, gamma=1.0, seeds=seeds, steps=steps, w=w or [1], threads=threads
    )


def test_an_intermediate_lambda_beats_both_ends_on_the_random_walk(finish):
    grid = {"lams": [0, 0.8, 1], "step_sizes": [0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1]}
    methods = ["td", "true_online_td"]
    trainer = study(RandomWalkSettings(), 1000, range(8), methods=methods, **grid)
    best = np.nanmin(finish(trainer, 1000).performance().mean(axis=0), axis=2)
    assert (best[:, 1] < 0.97 * best[:, [0, 2]].min(axis=1)).all()


def test_forward_and_backward_views_agree_over_many_episodes(finish):
    methods = ["offline_td", "true_online_td", *FORWARD_VIEWS]
    trainer = study(RandomWalkSettings(states=5), 300, methods=methods, step_sizes=[0.05, 0.1])
    errors = finish(trainer, 300).performance()[0]
    assert errors[:2] == pytest.approx(errors[2:], abs=1e-10)
    assert np.abs(errors[0] - errors[1]).max() > 1e-3


@pytest.mark.parametrize(
    ("methods", "basis"),
    [([*PREDICTION, *FORWARD_VIEWS], "tile"), (["true_online_td"], "radial"), ([*CONTROL], "tile")],
)
def test_successor_features_give_the_values_that_scalars_learn(finish, methods, basis):
    # Random actions keep a tie, which rounding may break either way, from changing the data.
    agent = {"methods": methods, "basis": {"kind": basis}, "lams": [0.6], "step_sizes": [0.01]}
    if "sarsa" in methods:
        agent |= {"epsilon": 1.0, "target_epsilon": 1.0}
        agent["methods"] = [name for name in methods if "watkins" not in name]
    env = RandomWalkSettings(states=5)
    scalar, vector = (
        finish(study(env, 200, successor_features=flag, **agent), 200).state()
        for flag in (False, True)
    )
    for key in (key for key in scalar if key.endswith("thetas")):
        assert np.abs(scalar[key]).max() > 0.01
        assert vector[key][:, 1] - vector[key][:, 0] == pytest.approx(scalar[key][:, 0], abs=1e-10)


def test_on_the_cliff_q_learning_finds_the_edge_and_sarsa_keeps_away(finish):
    trainer = study(CLIFF, 12_000, methods=["watkins", "sarsa"], lams=[0], step_sizes=[0.5])
    state = finish(trainer, 12_000).state()
    q_learning, sarsa = (state[f"runs/0/{i}/thetas"][0, 0, :, 36].max() for i in range(2))
    assert q_learning == pytest.approx(-13, abs=0.01)
    assert sarsa < -15
    assert trainer.performance()[0, 1] > trainer.performance()[0, 0]


def test_a_time_limit_ends_the_episode_but_not_the_value(finish):
    env = CLIFF.model_copy(update={"time_limit": 1})
    trainer = study(env, 100, methods=["sarsa"], lams=[1], step_sizes=[1], epsilon=1)
    state = finish(trainer, 100).state()
    assert state["runs/0/0/thetas"][0, 0, 2:, 36].min() < -1  # a step into a wall, and more
    assert not state["runs/0/0/traces"].any()
    assert state["runs/0/counts"] == 100


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        (RandomWalkSettings(states=7), {"methods": [*PREDICTION, *FORWARD_VIEWS]}),
        (CAR, {"methods": ["peng", "true_online_sarsa"], "basis": {"kind": "tile"}}),
    ],
)
def test_continuation_is_exact(check_exact_continuation, env, agent):
    grid = {"lams": [0.8], "step_sizes": [0.05, 0.1]}
    check_exact_continuation(
        lambda seeds, steps, threads: study(env, steps, seeds, threads, **agent, **grid),
        stops=[1, 40, 57, 130],
    )


@pytest.mark.parametrize("method", ["td", "online_lambda_return"])
@pytest.mark.parametrize(("step_sizes", "all_diverge"), [([0.1, 50], False), ([50, 60], True)])
def test_a_run_diverges_only_with_all_its_cells(finish, method, step_sizes, all_diverge):
    agent = {"methods": [method], "lams": [0.9], "step_sizes": step_sizes}
    trainer = finish(study(RandomWalkSettings(states=5), 400, **agent), 400)
    performance = trainer.performance()
    assert np.isnan(performance).ravel().tolist() == [all_diverge, True]
    assert trainer.diverged.tolist() == [all_diverge]
    assert trainer.metrics()["train/diverged_cells"] == 1 + all_diverge
    assert np.isfinite(trainer.state()["runs/0/0/thetas"]).all()
    assert "agent.step_sizes" in trainer.divergence_message()
    figure = study_figure(performance, [method], [0.9], step_sizes, trainer._agent.measure)
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), performance.ravel())


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        (CAR, {}, "needs one-hot observations"),
        (CLIFF, {"methods": ["td"]}, "only env=random_walk"),
        (CLIFF, {"w": [1, 2]}, "one finite weight for each"),
    ],
)
def test_what_cannot_work_is_refused(env, arguments, message):
    with pytest.raises(SfrlError, match=message):
        study(env, 1, **{"lams": [0], "step_sizes": [0.1]} | arguments)

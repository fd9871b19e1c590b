"""Runs that are evaluated together get the results that each gets alone."""

import numpy as np
import pytest

from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.evaluation.evaluator import Evaluator
from sfrl.evaluation.settings import EvalSettings
from sfrl.tasks.loading import load_tasks
from tests.deep.test_joints import Dials
from tests.pretend_gpu import DEVICE, PretendGpu
from tests.support import FIRST_LAYER, OWN_TASKS, finished, trainer_for


class OffersOneHead(Sfdqn):
    def values(self, obs, w):
        return super().values(obs, w)[:, :, :1]


RING = {"env": GymnasiumSettings(id="test/Ring-v0"), "tasks": np.eye(5)[[1, 4]]}
JOINTS = {"env": GymnasiumSettings(factory=Dials), "tasks": np.eye(2)}
CASES = {
    "sfdqn": ({"agent": {"shared": False}}, {}),
    "dqn": ({"dqn": True}, {}),
    "usfa": (OWN_TASKS["usfa"], {}),
    "candidates": (OWN_TASKS["usfa"], {"candidates": ["target_1"]}),
    "sfols": (OWN_TASKS["sfols"], {}),
    "learned": ({"features": LearnedFeatures(width=8, updates=3, hidden=(8,))}, {}),
    "own heads": ({"agent": {"gpi_on_own_tasks": False}}, {}),
    "no gpi": ({}, {"gpi": False}),
    "no gpi, among others": ({"agent": {"subclass": OffersOneHead}}, {"gpi": False}),
    "episodes that end": (RING, {"epsilon": 0.3}),
    "joints": (JOINTS | {"agent": {"gpi_on_own_tasks": False}}, {}),
    "joints, no gpi": (JOINTS, {"gpi": False}),
}


def evaluator_for(trainer, **settings):
    plan, names = trainer.plan, trainer.plan.spec.feature_names
    settings = EvalSettings(**{"episodes": 2, "steps": 8, "fit_samples": 40} | settings)
    return Evaluator(plan.env, 0.9, settings, {"train": load_tasks(list(names), names, "tasks")})


@pytest.mark.parametrize(("training", "settings"), CASES.values(), ids=CASES)
def test_a_team_plays_as_its_members_do_alone(training, settings):
    trainer = finished(seeds=(0, 1, 2), steps=32, execution="eager", **training)
    evaluator = evaluator_for(trainer, **settings)
    together = [x for team in trainer.teams(True) for x in evaluator.evaluate_team(team)]
    assert len({x.results["train"]["discounted"].tobytes() for x in together}) > 1
    for run, outcome in enumerate(together):
        np.testing.assert_equal(outcome, evaluator.evaluate(trainer.policy(run)))


def test_a_run_that_has_diverged_plays_with_its_last_good_weights():
    trainer = trainer_for(seeds=(0, 1))
    evaluator = evaluator_for(trainer)
    before = evaluator.evaluate_team(*trainer.teams(True))
    trainer.agent.get_parameter(FIRST_LAYER).data[1] = np.nan
    np.testing.assert_equal(evaluator.evaluate_team(*trainer.teams(True)), before)


def test_a_team_reads_only_its_actions_and_its_tasks_from_the_device():
    with PretendGpu() as gpu:
        trainer = trainer_for(device=DEVICE, seeds=(0, 1, 2))
        gpu.counts.clear()
        evaluator_for(trainer).evaluate_team(*trainer.teams(True))
    steps, tasks_of_each_run, check_on_divergence = 8, 3, 1
    assert gpu.counts["reads"] == steps + tasks_of_each_run + check_on_divergence

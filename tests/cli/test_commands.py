"""The commands as users run them."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from sfrl.cli import train
from sfrl.cli.overrides import compose_config
from sfrl.core.estimators import ESTIMATORS
from sfrl.runs import training
from sfrl.runs.config import Config
from sfrl.runs.job import job_class
from sfrl.runs.resolve import resolve
from tests.support import QUICK_ARGS, ROOT, assert_same_state, command, rows_of, run, saved_state

EXPERIMENTS = sorted(path.stem for path in (ROOT / "conf/experiment").glob("*.yaml"))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_composes_into_a_job(name, tmp_path):
    own = ["env.id=test/Ring-v0"] * name.startswith("gymnasium")
    if name == "gymnasium_rewards":
        own = ["env.id=examples.puck:Puck-v0", "tasks.train=[{goal:[1,0]},{goal:[0,1]}]"]
    if name.startswith("dataset"):
        columns = dict.fromkeys(("obs", "next_obs", "features"), np.eye(2))
        np.savez(tmp_path / "data.npz", action=[0, 1], terminated=[False, True], **columns)
        own = [f"dataset.source={tmp_path}/data.npz"]
    config = compose_config(f"experiment={name}", "runs=1", *own)
    assert job_class(config)(config).steps == config.steps


def test_the_plain_sfdqn_is_the_classes_defaults():
    assert compose_config("agent=sfdqn", "gamma=0.65") == resolve(Config())


def test_an_estimator_that_needs_a_greedy_target_gets_one_unless_told_otherwise():
    assert compose_config().agent.target_epsilon > 0
    assert compose_config("returns=watkins").agent.target_epsilon == 0
    assert compose_config("returns=watkins", "agent.target_epsilon=0.1").agent.target_epsilon == 0.1


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_has_its_file(name):
    assert compose_config("experiment=reacher_sfdqn_paper", f"returns={name}").returns.name == name


@pytest.mark.parametrize("name", ["sfdqn", "dqn"])
def test_the_paper_experiments_are_the_published_recipe(name):
    config = compose_config(f"experiment=reacher_{name}_paper")
    assert (config.steps, config.gamma, config.returns.name) == (800_000, 0.9, "one_step")
    recipe = {"envs": 1, "order": "in_turn", "epsilon": 0.1, "capacity": None, "warmup": 0}
    recipe |= {"hidden": (256, 256), "activation": "tanh", "normalise": False, "double": False}
    recipe |= {"batch": 32, "updates": 1, "lr": 1e-3, "lr_final": 1, "epsilon_final": 1}
    recipe |= {"tau": 1, "target_every": 1000, "target_epsilon": 0}
    recipe |= (
        {"shared": False, "gpi": True, "target_gpi": True}
        if name == "sfdqn"
        else {"relabel": False}
    )
    assert config.agent.model_dump(include=set(recipe)) == recipe


@pytest.mark.parametrize(
    ("script", "arguments", "cause"),
    [
        ("train.py", ["colour=red"], "colour is no setting"),
        ("train.py", ["experiment=nothing"], "nothing"),
        ("train.py", ["returns.lam=1.5"], "returns.lam=1.5"),
        ("train.py", ["tasks.train=[[1,"], "[[1,"),
        ("train.py", ["tasks.train=missing.csv"], "missing.csv"),
        ("train.py", ["device=cuda"], "device=cuda"),
        ("train.py", ["-m", "gamma=2,3"], "gamma="),
        ("evaluate.py", ["run_dir=nowhere"], "no checkpoint"),
        ("evaluate.py", [], "run_dir"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, script, arguments, cause):
    result = run(script, *arguments, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert result.returncode == 1
    assert result.stderr.count("error: ") == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.rglob("config.yaml"))


def test_a_users_own_environment_from_training_to_transfer(tmp_path):
    own = ["--config-dir", ".", "experiment=orchard", f"run_dir={tmp_path}", "steps=30000"]
    result = run("train.py", *own, cwd=ROOT / "examples")
    assert "Held-out tasks" in result.stdout, result.stderr
    assert "\x1b" not in result.stdout
    result = run(
        "evaluate.py", f"run_dir={tmp_path}", "tasks.held_out=[[1,1,1]]", cwd=ROOT / "examples"
    )
    (summary,) = tmp_path.glob("evaluations/*/summary.json")
    held_out = json.loads(summary.read_text())["runs"][0]["held_out"]
    assert held_out["return"][0] > max(held_out["source_return"][0]) + 0.5


def test_a_sweep_gives_each_job_its_own_folder(tmp_path):
    result = run("train.py", "-m", "returns.lam=0,1", *QUICK_ARGS, f"run_dir={tmp_path}")
    assert result.returncode == 0, result.stderr
    for job, lam in enumerate((0.0, 1.0)):
        assert f"lam: {lam}" in (tmp_path / f"{job}/config.yaml").read_text()
        assert rows_of(tmp_path / str(job))[-1]["step"] == 2000


def test_a_sweep_replaces_its_own_record_and_never_a_users(tmp_path, monkeypatch):
    def sweep():
        arguments = ["-m", "seed=0,1", "hydra/launcher=basic", f"run_dir={tmp_path}"]
        monkeypatch.setattr(sys, "argv", ["train.py", *arguments])
        train.main()

    jobs, record = [], tmp_path / "multirun.yaml"
    monkeypatch.setattr(training, "train", lambda *job: jobs.append(job))
    sweep()
    sweep()
    record.write_text("hydra: {mode: MULTIRUN}")
    with pytest.raises(SystemExit, match=r"multirun\.yaml would be overwritten"):
        sweep()
    assert (len(jobs), record.read_text()) == (4, "hydra: {mode: MULTIRUN}")


def test_a_killed_run_resumes_to_the_same_bits(tmp_path, monkeypatch):
    arguments = [*QUICK_ARGS, "steps=12000"]
    monkeypatch.setattr(sys, "argv", ["train.py", *arguments, f"run_dir={tmp_path}/whole"])
    train.main()
    arguments += ["checkpoint_seconds=0", f"run_dir={tmp_path}/cut"]
    with subprocess.Popen(command("train.py", *arguments), stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if line.startswith(b"4,000/"))
        time.sleep(0.01)
        process.kill()
    assert "Continuing from step" in run("train.py", *arguments, check=True).stdout
    assert_same_state(saved_state(tmp_path / "cut"), saved_state(tmp_path / "whole"))
    assert rows_of(tmp_path / "cut") == rows_of(tmp_path / "whole")

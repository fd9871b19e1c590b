"""A run continues under its saved settings, in the environment that it began in."""

import json
import os
import shutil
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from rich.console import Console

import sfrl
from sfrl import SfrlError
from sfrl.cli import composition
from sfrl.cli import train as command
from sfrl.evaluation.settings import EvalSettings
from sfrl.runs import checkpoint
from sfrl.runs.evaluate_command import EvaluateRequest, evaluate_run
from sfrl.runs.folder import RunFolder
from tests.support import Ring, assert_same_state, rows_of, saved_state

TINY = {"steps": 80, "device": "cpu", "eval": {"episodes": 1, "steps": 3, "every": 40}}
TINY["agent"] = {"envs": 4, "warmup": 8, "batch": 4}
TINY_ARGS = ["steps=80", "device=cpu", "eval.episodes=1", "eval.steps=3"]
TINY_ARGS += ["agent.envs=4", "agent.warmup=8", "agent.batch=4"]
FOUR_ROOM = {"env": {"kind": "four_room"}, "agent": {"kind": "linear"}, "tasks": {"count": 3}}


class Levers(gymnasium.Env):
    observations, actions, features = 2, 2, 2

    def __init__(self):
        self.observation_space = gymnasium.spaces.Discrete(self.observations)
        self.action_space = gymnasium.spaces.Discrete(self.actions)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, np.full(self.features, action), True, False, {}


class EnoughError(Exception):
    pass


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("sfrl.runs.deep_job.DeepJob.figures", lambda *_: {})
    monkeypatch.setattr("sfrl.runs.transfer_job.TransferJob.figures", lambda *_: {})


@pytest.fixture
def conf(tmp_path, monkeypatch):
    """A copy of conf/ that stands for the shipped one."""
    monkeypatch.setattr(composition, "CONF", shutil.copytree(composition.CONF, tmp_path / "conf"))
    return composition.CONF


def train(folder, **changes):
    return sfrl.train(folder, **TINY | changes)


def train_py(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["train.py", *TINY_ARGS, *map(str, arguments)])
    command.main()


def evaluate(folder, **request):
    return evaluate_run(EvaluateRequest(run_dir=str(folder), **request), Console(quiet=True))


def stop_at(step):
    def callback(row):
        if row["step"] >= step:
            raise EnoughError

    return callback


def change_files(conf):
    changed = "gamma: 0.123\nagent: {hidden: [7]}\ntasks: {train: [target_1]}\n"
    (conf / "experiment/reacher_sfdqn.yaml").write_text(f"# @package _global_\n{changed}")
    (conf / "returns/retrace.yaml").write_text("name: retrace\nn: 5\nlam: 0.1\n")


def edit_record(folder, edit):
    record, state = checkpoint.load(folder / "checkpoint.safetensors")
    edit(record)
    checkpoint.save(folder / "checkpoint.safetensors", checkpoint.Checkpoint(record, state))


def test_a_call_resumes_exactly_after_a_class_and_the_files_change_their_defaults(
    tmp_path, conf, monkeypatch, capsys
):
    returns, seen = {"name": "retrace"}, []
    train(tmp_path / "whole", returns=returns, callback=seen.append)
    assert [row["step"] for row in seen] == [0, 40, 80]
    with pytest.raises(EnoughError):
        train(tmp_path / "cut", returns=returns, callback=stop_at(40))

    change_files(conf)

    class Later(EvalSettings):
        fit_samples: int = 77

    defaults = composition.class_defaults()
    defaults["train"]["eval"] = Later().model_dump()
    monkeypatch.setattr(composition, "class_defaults", lambda: defaults)
    train(tmp_path / "cut", returns=returns)
    out = capsys.readouterr().out
    assert "Continuing from step 40" in out
    (line,) = (line for line in out.splitlines() if "keeps its saved settings" in line)
    assert all(key in line for key in ("gamma=", "returns.n=", "eval.fit_samples=1000"))
    assert "agent.envs" not in line
    assert_same_state(saved_state(tmp_path / "cut"), saved_state(tmp_path / "whole"))
    assert rows_of(tmp_path / "cut") == rows_of(tmp_path / "whole")

    library = {"source": tmp_path / "cut", "add": np.eye(12)[6:7], "updates": 1}
    grown = train(tmp_path / "grown", returns=returns, library=library, agent={})
    assert len(grown["tasks"]["train"]) == 5
    old, new = (RunFolder(tmp_path / name).read_config() for name in ("cut", "grown"))
    assert (new.gamma, new.agent.hidden, new.returns.n) == (old.gamma, old.agent.hidden, 5)


def test_a_command_is_held_to_what_it_and_its_own_files_state(tmp_path, conf, monkeypatch):
    own = tmp_path / "mine/experiment/long.yaml"
    own.parent.mkdir(parents=True)
    text = "# @package _global_\ndefaults: [reacher_sfdqn]\nagent: {tau: 0.5}\n"
    own.write_text(text)
    base = [f"run_dir={tmp_path}/run", "experiment=long", "--config-dir", tmp_path / "mine"]
    train_py(monkeypatch, "seed=3", "returns=retrace", *base)
    change_files(conf)
    train_py(monkeypatch, "seed=3", "returns=retrace", "steps=120", *base)
    assert rows_of(tmp_path / "run")[-1]["step"] == 120

    for arguments, contents, message in [
        (["returns=retrace"], text, "seed was 3 and is now 0"),
        (["seed=3"], text, "returns.name was retrace"),
        (["seed=3", "returns=retrace"], text.replace("0.5", "0.6"), "agent.tau was 0.5"),
        (["seed=3", "returns=retrace"], text.replace("sfdqn", "sfdqn_no_gpi"), "agent.gpi was"),
    ]:
        own.write_text(contents)
        with pytest.raises(SystemExit, match=message):
            train_py(monkeypatch, *arguments, *base)


def test_another_experiment_or_estimator_file_is_refused(tmp_path):
    train(tmp_path, returns="lambda")
    with pytest.raises(SfrlError, match=r"agent\.gpi was True"):
        train(tmp_path, returns="lambda", experiment="reacher_sfdqn_no_gpi")
    with pytest.raises(SfrlError, match=r"returns\.n was \d and is now 3"):
        train(tmp_path, returns="lambda_3")


def test_a_folder_with_no_record_of_what_was_stated_resumes(tmp_path, monkeypatch):
    """Its command named no experiment, and got the reacher's defaults."""
    env = ["env=gymnasium", "env.id=test/Ring-v0", f"run_dir={tmp_path}"]
    train_py(monkeypatch, "experiment=reacher_sfdqn", *env)
    folder = RunFolder(tmp_path)
    folder.write_config(folder.read_config().model_copy(update={"stated": None}))
    train_py(monkeypatch, *env, "steps=120")
    assert (folder.read_config().gamma, folder.read_summary()["steps"]) == (0.8, 120)
    with pytest.raises(SystemExit, match="gamma was"):
        train_py(monkeypatch, *env, "gamma=0.2")


@pytest.mark.parametrize("kind", [{"env": Ring}, FOUR_ROOM], ids=["deep", "linear"])
@pytest.mark.parametrize("steps", [120, 160])
def test_a_mistyped_extension_can_end_at_any_step_that_it_has_not_passed(tmp_path, kind, steps):
    train(tmp_path, **kind)
    with pytest.raises(EnoughError):
        train(tmp_path, **kind, steps=40_000, callback=stop_at(120))
    with pytest.raises(SfrlError, match="already reached step 120"):
        train(tmp_path, **kind, steps=100)
    assert train(tmp_path, **kind, steps=steps)["steps"] == steps


def test_a_run_resumes_without_its_task_file_but_not_with_another(tmp_path):
    file = tmp_path / "tasks.json"
    file.write_text('["feature_1"]')
    train(tmp_path / "run", env=Ring, tasks={"held_out": file})
    file.write_text('["feature_2"]')
    with pytest.raises(SfrlError, match="held_out was"):
        train(tmp_path / "run", env=Ring, tasks={"held_out": file})
    file.unlink()
    with pytest.raises((SfrlError, OSError), match=r"typo\.json"):
        train(tmp_path / "run", env=Ring, tasks={"held_out": tmp_path / "typo.json"})
    summary = train(tmp_path / "run", env=Ring, tasks={"held_out": file}, steps=120)
    assert summary["tasks"]["held_out"] == ["feature_1"]
    last = rows_of(tmp_path / "run")[-1]
    assert last["validation/objective"] == last["validation/return_mean"]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_changed_environment_is_refused_by_name(tmp_path, monkeypatch, recorded):
    run = tmp_path / "run"
    train(run, env=Levers)
    if not recorded:
        edit_record(run, lambda record: record.pop("spec"))
    growth = {"source": run, "add": [[1, 1]]}
    for name, size in (("observations", 3), ("actions", 1), ("features", 3)):
        for attempt in (
            lambda: train(run, env=Levers, steps=120),
            lambda: train(tmp_path / "grown", env=Levers, library=growth),
            lambda: evaluate(run),
        ):
            with monkeypatch.context() as patch:
                patch.setattr(Levers, name, size)
                with pytest.raises(SfrlError, match=f"has changed since.*: .*{name[:-1]}"):
                    attempt()


def test_a_function_makes_the_environment_only_when_it_is_passed_again(tmp_path):
    def make():
        return Ring()

    train(tmp_path, env=make)
    assert train(tmp_path, env=make, steps=120)["steps"] == 120
    with pytest.raises(SfrlError, match="Pass the factory again"):
        evaluate(tmp_path)
    assert (evaluate(tmp_path, env={"factory": "tests.support:Ring"}) / "summary.json").exists()


def test_a_read_only_run_gives_its_results(tmp_path, monkeypatch):
    run = tmp_path / "run"
    summary = train(run, env=Ring)
    # Permissions do not bind root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda path, mode: not path.is_relative_to(run))
    monkeypatch.setattr(RunFolder, "locked", lambda self: pytest.fail("a lock is a write"))
    monkeypatch.chdir(tmp_path)
    assert train(run, env=Ring) == summary
    assert evaluate(run).parent.resolve() == tmp_path / "outputs/evaluations"
    assert evaluate(run, out="mine").parent.name == "mine"
    with pytest.raises(SfrlError, match="out=DIR"):
        evaluate(run, out=str(run))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_run_records_its_device_commit_and_environments_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "First"]):
        subprocess.run([*git, *arguments], check=True)
    assert train("run", env={"id": "CartPole-v1"})["device"] == "cpu"
    versions = json.loads((tmp_path / "run/versions.json").read_text())
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (versions["git_commit"], versions["git_dirty"]) == (commit, False)
    assert versions[versions["environment"]] == gymnasium.__version__

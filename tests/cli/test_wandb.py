"""The real W&B client, offline."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
import wandb
import yaml

import sfrl
from sfrl.cli import train
from sfrl.cli.overrides import compose_config
from sfrl.runs import training
from sfrl.runs.folder import RunFolder
from tests.support import QUICK, QUICK_ARGS, ROOT, command, rows_of, run

SWEEPS = sorted((ROOT / "conf/sweeps").glob("*.yaml"))


def records(path):
    inspect = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(path)]
    lines = subprocess.run(inspect, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in lines.splitlines()]


def read_back(folder):
    """Each offline run under `folder`, oldest first: its run record, history and summary."""
    found = []
    for path in sorted(folder.glob("wandb/offline-run-*/*.wandb")):
        own, summary = records(path), {}
        for record in own:
            summary |= record.get("summary", {}).get("update", {})
        history = [record["history"]["item"] for record in own if "history" in record]
        found.append((next(record["run"] for record in own if "run" in record), history, summary))
    return found


def scores(history, name="held_out/score_mean"):
    return [row[name] for row in history if name in row]


def expansions(sweep):
    """Each grid point's parameters, and the arguments that an agent would give train.py."""
    choices = [p.get("values") or [p["value"]] for p in sweep["parameters"].values()]
    assert sweep["command"][:4] + sweep["command"][-1:] == [
        *("${env}", "${interpreter}", "-m", "${program}", "${args_no_hyphens}")
    ]
    for values in itertools.product(*choices):
        point = dict(zip(sweep["parameters"], values, strict=True))
        yield point, sweep["command"][4:-1] + [f"{key}={value}" for key, value in point.items()]


@pytest.mark.parametrize("path", SWEEPS, ids=lambda path: path.stem)
def test_a_sweeps_points_differ_and_share_their_validation(path):
    sweep = yaml.safe_load(path.read_text())
    points = list(expansions(sweep))
    configs = [compose_config(*arguments) for _, arguments in points]
    assert len({config.model_dump_json() for config in configs}) == len(points)
    assert all(config.tasks.validation == compose_config().tasks.train for config in configs)
    assert (sweep["program"], sweep["metric"]["name"]) == (train.__name__, "validation/objective")


def test_a_sweep_runs_as_its_agent_would_run_it_from_any_folder(tmp_path):
    sweep = yaml.safe_load((ROOT / "conf/sweeps/task_weights.yaml").read_text())
    *_, (point, arguments) = expansions(sweep)
    (tmp_path / "params.yaml").write_text(yaml.dump({k: {"value": v} for k, v in point.items()}))
    agent = {"WANDB_SWEEP_ID": "sweep1", "WANDB_RUN_ID": "run1", "PYTHONPATH": str(ROOT)}
    agent["WANDB_SWEEP_PARAM_PATH"] = str(tmp_path / "params.yaml")
    started = [sys.executable, "-m", sweep["program"], *arguments, *QUICK_ARGS, "run_dir=run"]
    result = subprocess.run(started, capture_output=True, env=os.environ | agent, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    ((started, _, summary),) = read_back(tmp_path / "run")
    metric = sweep["metric"]["name"]
    assert started["run_id"] == "run1"
    last_rows = rows_of(tmp_path / "run")[-3:]
    assert summary[metric] == pytest.approx(np.mean(scores(last_rows, metric)))


def test_seeds_are_a_group_and_resume_in_their_own_runs_with_each_row_once(tmp_path):
    for steps in (2000, 3000):
        try:
            sfrl.train(tmp_path, runs=2, logger={"kind": "wandb"}, **QUICK | {"steps": steps})
        finally:
            wandb.teardown()
    parts = read_back(tmp_path)
    assert len({started["run_group"] for started, *_ in parts}) == 1
    identities = sorted({started["run_id"] for started, *_ in parts})
    assert len(identities) == 2
    for seed, identity in enumerate(identities):
        history = [row for started, own, _ in parts if started["run_id"] == identity for row in own]
        assert scores(history) == scores(rows_of(tmp_path)[seed::2])
        assert any(key.startswith("figures/paths") for key in history[-1])


def test_no_row_is_lost_when_the_whole_job_is_killed(tmp_path):
    arguments = [*QUICK_ARGS, "steps=12000", "logger=wandb", "checkpoint_seconds=0"]
    arguments.append(f"run_dir={tmp_path}")
    with subprocess.Popen(command("train.py", *arguments), stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if line.startswith(b"4,000/"))
        job = psutil.Process(process.pid)
        for member in [*job.children(recursive=True), job]:
            member.kill()
    run("train.py", *arguments, check=True)
    history = [row for _, own, _ in read_back(tmp_path) for row in own]
    assert scores(history) == scores(rows_of(tmp_path))


def test_a_preempted_trial_is_marked_and_resumes_when_it_is_requeued(tmp_path, monkeypatch):
    def preempting(self, rows):
        append(self, rows)
        if rows[0]["step"] == 1000:
            os.kill(os.getpid(), signal.SIGTERM)

    append = RunFolder.append_rows
    monkeypatch.setattr(RunFolder, "append_rows", preempting)
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "run1")
    monkeypatch.setattr(sys, "argv", ["train.py", *QUICK_ARGS])
    monkeypatch.chdir(tmp_path)
    try:
        with pytest.raises(SystemExit, match="143"):
            train.main()
        train.main()
    finally:
        wandb.teardown()
    folder = tmp_path / "outputs/sweep1/run1"
    logs = sorted(folder.glob("wandb/offline-run-*/*.wandb"))
    assert [any("preempting" in record for record in records(log)) for log in logs] == [True, False]
    assert [row["step"] for row in rows_of(folder)] == [0, 1000, 2000]


def test_jobs_of_a_multirun_get_an_id_each(tmp_path, monkeypatch):
    ids = []
    monkeypatch.setattr(training, "train", lambda *_: ids.append(os.environ["WANDB_RUN_ID"]))
    monkeypatch.setenv("WANDB_RUN_ID", "mine")
    arguments = ["-m", "seed=0,1", "hydra/launcher=basic", f"run_dir={tmp_path}"]
    monkeypatch.setattr(sys, "argv", ["train.py", *arguments])
    train.main()
    assert ids == ["mine-job0", "mine-job1"]


def test_an_outage_does_not_stop_training(tmp_path):
    with socket.socket() as silent:  # our own port, on which nothing listens
        silent.bind(("127.0.0.1", 0))
        down = {"WANDB_BASE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        down |= {"WANDB_MODE": "online", "WANDB_API_KEY": "x" * 40, "WANDB_INIT_TIMEOUT": "2"}
        arguments = [*QUICK_ARGS, "logger=wandb", f"run_dir={tmp_path}"]
        result = run("train.py", *arguments, env=os.environ | down)
    assert result.returncode == 0, result.stderr
    assert "logs offline" in result.stdout
    ((_, history, _),) = read_back(tmp_path)
    assert scores(history) == scores(rows_of(tmp_path))

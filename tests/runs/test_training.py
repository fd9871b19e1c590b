import json
import os
import signal

import numpy as np
import pytest
from safetensors import SafetensorError

import sfrl
from sfrl import SfrlError
from sfrl.deep.trainer import DeepTrainer
from sfrl.evaluation.evaluator import Evaluator
from sfrl.runs import checkpoint
from sfrl.runs.config import Config
from sfrl.runs.folder import RunFolder
from sfrl.runs.resolve import resolve
from sfrl.runs.signals import Stopped
from tests.support import QUICK, SMALL, Ring, assert_same_state, rows_of, saved_state

FOUR_ROOM = {"env": {"kind": "four_room"}, "agent": {"kind": "linear"}, "gamma": 0.95}
FOUR_ROOM |= {"tasks": {"count": 4, "held_out": ["goal"]}}
STUDY = {"env": {"kind": "random_walk"}, "gamma": 1, "tasks": {"train": [[-1, 1]]}}
STUDY["agent"] = {
    "kind": "trace_study",
    "methods": ["td"],
    "basis": {"kind": "tabular", "size": 19},
}
KINDS = {
    "reacher": {"runs": 2},
    "gymnasium": {"env": {"kind": "gymnasium", "id": "test/Ring-v0"}},
    "deep_four_room": {"env": {"kind": "four_room"}},
    "four_room": FOUR_ROOM | {"runs": 2},
    "study": STUDY,
}


def train(folder, **changes):
    return sfrl.train(folder, quiet=True, **QUICK | changes)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_short_run_transfers_and_leaves_its_record(trained):
    summary = json.loads((trained / "summary.json").read_text())
    assert summary["steps"] == 20_000
    assert [run["seed"] for run in summary["runs"]] == [0, 1]
    for run in summary["runs"]:
        train_, held_out = run["train"], run["held_out"]
        assert (len(train_["return"]), len(held_out["score"])) == (4, 8)
        assert np.mean(held_out["score"]) > 0.6
        gain = np.subtract(train_["reference_return"], train_["random_return"])
        expected = np.subtract(train_["return"], train_["random_return"]) / gain
        np.testing.assert_allclose(train_["score"], expected)
    last = rows_of(trained)[-1]
    assert last["held_out/score_mean"] == pytest.approx(np.mean(held_out["score"]))
    assert {path.name for path in (trained / "figures").iterdir()} == {
        "learning_curves.png",
        "paths.png",
    }


def test_neither_held_out_tasks_nor_evaluation_touch_training(tmp_path):
    train(tmp_path / "a")
    mixed = [0.5, 0.5] + [0] * 10
    summary = train(
        tmp_path / "b",
        tasks={"held_out": [mixed], "validation": ["target_9"]},
        eval={"episodes": 1, "steps": 9, "every": 280, "seed": 5},
    )
    for part in ("policy/", "replay/"):
        assert_same_state(saved_state(tmp_path / "a", part), saved_state(tmp_path / "b", part))
    held_out = summary["runs"][0]["held_out"]  # a mixed task has a reference controller too
    assert held_out["reference_return"][0] > held_out["random_return"][0]


@pytest.mark.parametrize(
    ("tasks", "validation", "held_out"),
    [
        ({"train": ["target_0"], "held_out": ["target_1", {"target_2": 2}]}, [0, 3], 2),
        ({"train": ["target_5"], "held_out": [f"target_{i}" for i in range(4)]}, [5], 4),
        ({"validation": ["target_9"]}, [9], 7),
    ],
)
def test_validation_never_holds_a_held_out_task(tasks, validation, held_out):
    resolved = resolve(Config(tasks=tasks)).tasks
    assert resolved.validation == [f"target_{i}" for i in validation]
    assert len(resolved.held_out) == held_out


def test_default_held_out_tasks_leave_out_those_that_are_trained(tmp_path):
    summary = train(tmp_path, tasks={"train": ["target_0", "target_4"]})
    assert summary["tasks"]["held_out"] == [f"target_{i}" for i in range(5, 12)]
    assert summary["tasks"]["validation"] == [f"target_{i}" for i in range(4)]


def signal_at_first_row_after_start(monkeypatch, number):
    append = RunFolder.append_rows

    def append_and_signal(self, rows):
        append(self, rows)
        if 1000 <= rows[0]["step"] < 2000:
            os.kill(os.getpid(), number)

    monkeypatch.setattr(RunFolder, "append_rows", append_and_signal)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_the_same_call_resumes_exactly(tmp_path, monkeypatch, kind, number):
    whole = train(tmp_path / "whole", **kind, steps=3000)
    with monkeypatch.context() as patch:
        signal_at_first_row_after_start(patch, number)
        with pytest.raises(Stopped, match="run_dir="):
            train(tmp_path / "cut", **kind, steps=3000)
    assert 1000 <= checkpoint.load(tmp_path / "cut/checkpoint.safetensors").record["step"] < 3000
    with (tmp_path / "cut/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 2000, "seed": 0, "half a li')
    assert train(tmp_path / "cut", **kind, steps=3000)["runs"] == whole["runs"]
    assert_same_state(saved_state(tmp_path / "cut"), saved_state(tmp_path / "whole"))
    assert rows_of(tmp_path / "cut") == rows_of(tmp_path / "whole")


def test_a_signal_does_not_wait_for_an_evaluation(tmp_path, monkeypatch):
    def endless(*_, **__):
        os.kill(os.getpid(), signal.SIGTERM)
        pytest.fail("the evaluation went on")

    with monkeypatch.context() as patch:
        patch.setattr(Evaluator, "evaluate", endless)
        with pytest.raises(Stopped):
            train(tmp_path)
    train(tmp_path)
    assert [row["step"] for row in rows_of(tmp_path)] == [0, 1000, 2000]


def test_a_launchers_own_handler_runs_after_the_save_and_may_go_on(tmp_path, monkeypatch):
    signal_at_first_row_after_start(monkeypatch, signal.SIGUSR2)
    seen = []
    previous = signal.signal(signal.SIGUSR2, lambda *_: seen.append(saved_state(tmp_path)))
    try:
        assert train(tmp_path)["steps"] == 2000
    finally:
        signal.signal(signal.SIGUSR2, previous)
    assert seen[0]["collector/step"] > 1000


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_more_steps_extend_a_run_on_its_first_schedule(tmp_path, kind, capsys):
    train(tmp_path / "extended", **kind)
    sfrl.train(tmp_path / "extended", **QUICK | kind | {"steps": 3000})
    assert "saved settings" not in capsys.readouterr().out  # no default has changed
    train(tmp_path / "whole", **kind, steps=3000, schedule_steps=2000)
    assert_same_state(saved_state(tmp_path / "extended"), saved_state(tmp_path / "whole"))
    # A four-room run is evaluated where it ends, so the first end's row holds more.
    for ours, theirs in zip(*(rows_of(tmp_path / n) for n in ("extended", "whole")), strict=True):
        assert ours.items() >= theirs.items()


def test_an_extension_still_learns(tmp_path):
    """Past the end of its schedule, ψ goes on towards the exact one."""
    ring = KINDS["gymnasium"] | {"gamma": 0.7, "returns": {"name": "one_step"}}
    ring |= {"tasks": {"train": ["feature_4"]}, "eval": {"episodes": 1, "every": 10_000}}
    ring["agent"] = SMALL | {"envs": 8, "warmup": 200, "lr": 5e-3, "lr_final": 0.5}
    mdp, errors = Ring.mdp(0.7), []
    for steps in (240, 3000):
        train(tmp_path, **ring, steps=steps)
        psi = sfrl.load(tmp_path).psi(np.eye(5))[:4, 0]
        errors.append(np.abs(psi - mdp.psi(mdp.optimal_policy(np.eye(5)[4]))[:4]).mean())
    assert errors[1] < 0.03 < 0.15 < errors[0]


def test_a_finished_run_is_never_overwritten(tmp_path):
    summary = train(tmp_path)
    before = contents(tmp_path)
    assert train(tmp_path) == summary
    for change, message in (({"gamma": 0.5}, "gamma was"), ({"steps": 1000}, "steps was 2000")):
        with pytest.raises(SfrlError, match=message):
            train(tmp_path, **change)
    with RunFolder(tmp_path).locked(), pytest.raises(SfrlError, match="another process"):
        train(tmp_path, steps=3000)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name",
    [
        *("summary.json", "versions.json", "wandb.json", "metrics.jsonl", "config.yaml"),
        *("figures", "figures/paths.png", ".partial/notes", "figures/.partial/notes", ".lock"),
    ],
)
def test_someone_elses_files_are_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("seed: 0")
    with pytest.raises(SfrlError, match=r"another run_dir|is not sfrl's"):
        train(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"seed: 0"}


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    train(tmp_path)
    before = saved_state(tmp_path)

    def half_write(arrays, path, metadata):
        path.write_bytes(b"half")
        raise SafetensorError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save_file", half_write)
        with pytest.raises(SfrlError, match="No space left"):
            train(tmp_path, steps=3000)
    assert_same_state(saved_state(tmp_path), before)
    assert not (tmp_path / "summary.json").exists()  # so no report takes it for finished
    assert train(tmp_path, steps=3000)["steps"] == 3000


def test_divergence_stops_the_run_and_keeps_good_weights(tmp_path):
    with pytest.raises(SfrlError, match=r"non-finite.*agent\.lr"):
        train(tmp_path, steps=100_000, agent={"kind": "sfdqn", "lr": 1e30})
    assert saved_state(tmp_path)["collector/step"] < 10_000
    assert np.isfinite(sfrl.load(tmp_path).psi(np.ones(6))).all()


def test_one_diverged_seed_is_flagged_while_the_other_finishes(tmp_path, monkeypatch):
    advance = DeepTrainer.advance

    def poisoning(self, limit):
        self.agent.target.heads.linear.weight[1] = np.nan
        advance(self, limit)

    monkeypatch.setattr(DeepTrainer, "advance", poisoning)
    summary = train(tmp_path, runs=2)
    assert [run["diverged"] for run in summary["runs"]] == [False, True]
    assert summary["steps"] == 2000


def test_diverging_linear_weights_name_the_step_size(tmp_path):
    with pytest.raises(SfrlError, match=r"agent\.step_size=50"):
        train(tmp_path, **FOUR_ROOM | {"agent": {"kind": "linear", "step_size": 50}})


def test_steps_that_do_not_divide_still_reach_every_task(tmp_path):
    summary = train(tmp_path, **FOUR_ROOM | {"tasks": {"count": 250}, "steps": 2100})
    assert (summary["steps"], len(summary["runs"][0]["train"]["return"])) == (2000, 250)


def test_the_four_room_summary_lists_each_tasks_reward_in_order(tmp_path):
    tasks = {"train": [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]}
    summary = train(tmp_path, **FOUR_ROOM | {"tasks": tasks, "steps": 90_000})
    first, second, third = summary["runs"][0]["train"]["return"]
    assert first == third == 0 < second


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 10**9, "runs": 1000}, r"needs about [\d,.]+ GB"),
        ({"steps": 10**11}, "agent.capacity"),
        ({"steps": 30}, "nothing to learn"),
        ({"eval": {"episodes": 100_000, "steps": 10**9}}, r"GB.*eval\.episodes"),
        ({"runs": 10**6}, "runs=1000000"),
        ({"gamma": float("nan")}, "gamma=nan"),
        ({"agent": {"kind": "sfdqn", "colour": 1}}, r"agent\.colour: unknown key"),
        ({"tasks": {"train": []}}, "tasks.train is empty"),
        ({"tasks": {"held_out": [[1, 2]]}}, r"tasks\.held_out\[0\] has length 2"),
        ({"tasks": {"sampling": [1, 2]}}, "each of the 4 training tasks"),
        ({"tasks": {"validation": "target_9", "held_out": "target_9"}}, "holds the held-out"),
        ({"env": Ring()}, "a function that makes a new environment"),
        ({"env": {"factory": lambda tool: Ring(), "kwargs": {"tool": object()}}}, "be recorded"),
        ({"tasks": {"count": 3}}, "tasks.count has no effect"),
        (FOUR_ROOM | {"env": {"kind": "random_walk"}}, "needs env=four_room"),
        ({"experiment": "nothing"}, "no experiment=nothing.*reacher_dqn"),
        ({"returns": {"name": "n_step", "lam": 1}}, "takes no returns.lam"),
        ({"agent": {"kind": "sfdqn", "blend_neighbours": 3}}, "without blends"),
        ({"features": {"kind": "learned"}, "tasks": {"sampling": [1, 1, 1, 0]}}, "every task's"),
        ({"device": "cuda:63"}, "device=cuda:63"),
        ({"execution": "cuda_graph"}, "needs a CUDA device"),
        ({"agent": {"kind": "dqn"}, "features": {"kind": "learned"}}, "only features=given"),
        (FOUR_ROOM | {"returns": {"name": "one_step"}}, "returns has no effect"),
        (
            {
                "agent": {"kind": "sfdqn", "target_epsilon": 0.1, **SMALL},
                "returns": {"name": "watkins", "n": 2, "lam": 1},
            },
            "needs agent.target_epsilon=0",
        ),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(SfrlError, match=message):
        train(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()

"""evaluate.py's and sfrl-report's work."""

import json

import imageio.v3 as imageio
import numpy as np
import pytest

import sfrl
from sfrl import SfrlError
from sfrl.display.tables import make_console
from sfrl.report.comparison import compare
from tests.support import QUICK, SMALL, evaluate, table

QUIET = make_console(quiet=True)


def train(folder, **changes):
    return sfrl.train(folder, quiet=True, **QUICK | changes)


def test_evaluation_repeats_trainings_result_and_explains_it(trained):
    out, summary = evaluate(trained)
    recorded = json.loads((trained / "summary.json").read_text())
    for ours, theirs in zip(summary["runs"], recorded["runs"], strict=True):
        assert ours["held_out"]["score"] == theirs["held_out"]["score"]
    own = summary["runs"][0]["train"]
    assert np.argmax(own["source_return"], 1).tolist() == [0, 1, 2, 3]
    assert np.argmin(own["reward_distance"], 1).tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(np.sum(own["followed"], 1), 1)
    np.testing.assert_allclose(own["predicted"], own["discounted"], rtol=0.05)
    assert list(table(out / "held_out_sources.csv")[0]) == ["task", "GPI", *summary["heads"]]
    assert evaluate(trained, run=1)[0] != out


def test_a_task_can_be_known_by_its_rewards_alone(trained):
    tasks = {"train": [], "validation": [], "held_out": ["target_8"]}
    out, fitted = evaluate(trained, run=0, tasks=tasks, fit=True, video=True)
    told = evaluate(trained, run=0, tasks=tasks)[1]["runs"][0]["held_out"]
    assert fitted["runs"][0]["held_out"]["r2"][0] > 0.999
    assert fitted["runs"][0]["held_out"]["return"] == pytest.approx(told["return"], abs=0.1)
    frames = imageio.imread(out / "video.mp4")
    assert len(frames) == 40
    assert np.abs(frames[0].astype(int) - frames[-1]).max() > 100


@pytest.mark.parametrize(
    "kind",
    [
        {"agent": {"kind": "dqn", **SMALL}},
        {"agent": {"kind": "sfdqn", "blends": True, **SMALL}, "runs": 2},
        {"features": {"kind": "learned", "updates": 20}},
        {"env": {"kind": "gymnasium", "id": "test/Ring-v0"}, "tasks": {"held_out": [[1] * 5]}},
        *(
            {"env": {"kind": "four_room"}, "agent": {"kind": "linear", **agent}, "runs": 3}
            | {"tasks": {"count": 8, "held_out": ["goal"]}, "steps": 40_000}
            for agent in ({"library_distance": 0.25}, {"algorithm": "prql"})
        ),
    ],
)
def test_every_kind_of_agent_can_be_evaluated_and_reported(tmp_path, kind):
    recorded = train(tmp_path / "run", **kind)["runs"][0]["held_out"]["return"]
    assert evaluate(tmp_path / "run")[1]["runs"][0]["held_out"]["return"] == recorded
    out = compare([tmp_path / "run"], [], tmp_path / "report", QUIET)
    rows = [r for r in table(out / "seeds.csv") if r["split"] == "held_out" and r["seed"] == "0"]
    assert [float(r["value"]) for r in rows if r["measure"] == "return"] == recorded


def test_names_stay_text_everywhere(tmp_path):
    names = ["=1+1", "[bold]x[/red]", r"$\frac$", "_hidden", "${seed}"]
    (tmp_path / "t.json").write_text(
        json.dumps({name: f"target_{i}" for i, name in enumerate(names)})
    )
    train(tmp_path / "run", tasks={"train": str(tmp_path / "t.json")})
    console = make_console()
    with console.capture() as printed:
        out, summary = evaluate(tmp_path / "run", console)
    assert summary["tasks"]["train"] == names
    assert all(name in printed.get() for name in names)
    assert [row["task"] for row in table(out / "train_results.csv")] == ["'=1+1", *names[1:]]


def test_a_report_groups_by_what_differs_and_counts_each_seed_once(tmp_path):
    scores = []
    for name, seed, gamma in (("a", 0, 0.5), ("b", 1, 0.5), ("again", 1, 0.5), ("c", 0, 0.6)):
        summary = train(tmp_path / "runs" / name, seed=seed, gamma=gamma)
        scores.append(np.mean(summary["runs"][0]["held_out"]["score"]))
    out = compare([tmp_path / "runs"], [], tmp_path / "report", QUIET)
    rows = table(out / "summary.csv")
    first, second = (r for r in rows if (r["split"], r["measure"]) == ("held_out", "score"))
    assert [(r["group"], r["seeds"]) for r in (first, second)] == [
        ("gamma=0.5", "2"),
        ("gamma=0.6", "1"),
    ]
    assert float(first["mean"]) == pytest.approx(np.mean(scores[:2]))
    assert second["mean_low"] == ""
    assert (out / "sweep_gamma.pdf").exists()
    with pytest.raises(SfrlError, match="no finished run"):
        compare([out], [], None, QUIET)


def test_the_papers_normalisation_puts_a_single_task_dqn_at_1(tmp_path):
    def dqn(name, task, held_out):
        tasks = {"train": [task], "held_out": held_out, "validation": []}
        return train(tmp_path / name, agent={"kind": "dqn", **SMALL}, tasks=tasks)

    dqn("inner", "target_0", ["target_2"])  # a rotation of it
    out = compare([tmp_path / "inner"], [tmp_path / "inner"], tmp_path / "report", QUIET)
    train_row, _ = (r for r in table(out / "summary.csv") if r["measure"] == "normalised")
    assert float(train_row["mean"]) == pytest.approx(1)
    dqn("outer", "target_4", [])
    with pytest.raises(SfrlError, match="no DQN for target_4"):
        compare([tmp_path / "outer"], [tmp_path / "inner"], tmp_path / "report", QUIET)

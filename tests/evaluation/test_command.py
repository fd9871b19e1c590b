"""evaluate.py's work."""

import json

import imageio.v3 as imageio
import numpy as np
import pytest

import sfrl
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

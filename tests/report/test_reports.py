"""sfrl-report on runs that were really trained."""

import numpy as np
import pytest

import sfrl
from sfrl import SfrlError
from sfrl.display.tables import make_console
from sfrl.report.comparison import compare
from tests.support import QUICK, SMALL, table

QUIET = make_console(quiet=True)


def train(folder, **changes):
    return sfrl.train(folder, quiet=True, **QUICK | changes)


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

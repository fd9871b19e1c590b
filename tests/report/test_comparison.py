"""sfrl-report on copies of the kept format-1 folders, with their settings and results rewritten."""

import csv
import json
import shutil

import numpy as np
import pytest
import yaml
from matplotlib.colors import to_hex

from sfrl import SfrlError
from sfrl.display.tables import make_console
from sfrl.report import comparison
from tests.support import ROOT

KEPT = ROOT / "tests/runs/format_1"
MIXED = [{"name": f"a long name for task {i}", "w": [0.75, 0.25 * i]} for i in (1, 2)]


def make_run(folder, changes=(), score=None, source="sfdqn", held_out=False):
    """`changes` are by dotted key. With `held_out`, its results repeat those of training."""
    shutil.copytree(KEPT / source, folder)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    summary = json.loads((folder / "summary.json").read_text())
    rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    for key, value in dict(changes).items():
        group, _, name = key.rpartition(".")
        (config[group] if group else config)[name] = value
    (run,) = summary["runs"]
    run["seed"] = config["seed"]
    rows = [row | {"seed": config["seed"]} for row in rows]
    if config["tasks"]["train"] == MIXED:
        summary["tasks"]["train"], run["train"]["score"] = ["m1", "m2"], [None, None]
        rows = [{k: x for k, x in row.items() if "train/score" not in k} for row in rows]
    if score is not None:
        run["train"]["score"] = [score, score]
    if held_out:
        config["tasks"]["held_out"] = summary["tasks"]["held_out"] = summary["tasks"]["train"]
        run["held_out"] = run["train"]
        rows = [row | {k.replace("train/", "held_out/"): x for k, x in row.items()} for row in rows]
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    (folder / "summary.json").write_text(json.dumps(summary))
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


class Report:
    """Its figures are kept as objects, and not rendered."""

    def __init__(self, top, labels=None, normalise=()):
        self.figures, console = {}, make_console()
        with pytest.MonkeyPatch.context() as patch, console.capture() as printed:
            patch.setattr(comparison, "figure_files", lambda f: self.figures.update(f) or {})
            self.out = comparison.compare([top], normalise, top / "report", console, labels)
        self.printed = printed.get()

    def table(self, name="summary", **match):
        rows = csv.DictReader((self.out / f"{name}.csv").read_text("utf-8-sig").splitlines())
        return [row for row in rows if match.items() <= row.items()]

    @property
    def names(self):
        return [row["group"] for row in self.table("groups")]

    def key(self, figure):
        return [text.get_text() for text in self.figures[figure].legends[0].get_texts()]


def test_a_group_has_one_short_name_and_one_colour_in_every_panel_and_table(tmp_path):
    for i, train in enumerate([["target_0", "target_1"], MIXED]):
        for j, shares in enumerate([[1, 1], [4, 1]]):
            make_run(tmp_path / f"{i}{j}", {"tasks.train": train, "tasks.sampling": shares})
    report = Report(tmp_path)
    assert report.names == [
        f"tasks.train={train} tasks.sampling={shares}"
        for train in ("[target_0,target_1]", "#2")
        for shares in ("[1,1]", "[4,1]")
    ]
    assert json.loads(report.table("groups")[2]["tasks.train"]) == MIXED
    assert report.key("learning_curves") == report.names
    panels = report.figures["learning_curves"].axes
    looks = {(line.get_label(), line.get_color()) for axes in panels for line in axes.lines}
    assert len(looks) == len({colour for _, colour in looks}) == 4
    validation = report.table(split="validation", measure="score")
    assert [row["group"] for row in validation] == report.names
    assert all(report.printed.count(name) == 3 for name in report.names)


def test_many_groups_with_many_differences_stay_apart(tmp_path):
    for i in range(21):
        lengths = {f"agent.{key}": i + 1 for key in ("batch", "updates", "target_every", "warmup")}
        make_run(tmp_path / str(i), lengths | {"agent.capacity": 100 + i})
    report = Report(tmp_path)
    assert report.key("learning_curves") == [f"agent.warmup={i + 1}" for i in range(21)]
    (axes,) = report.figures["learning_curves"].axes
    assert len({line.get_color() for line in axes.lines}) == 21
    assert list(report.figures) == ["learning_curves"]  # no number was swept alone


def test_a_swept_number_gets_a_line_for_each_choice_of_the_other_settings(tmp_path):
    for name, level in (("lambda", 0), ("retrace", 1)):
        for lam in (0.9, 0.2):
            for seed in (0, 1):
                changes = {"returns.name": name, "returns.lam": lam, "seed": seed}
                make_run(tmp_path / name / f"{lam}{seed}", changes, score=level + lam + seed)
    report = Report(tmp_path, {str(tmp_path / "retrace"): "Retrace"})
    assert report.key("sweep_returns_lam") == ["returns=lambda", "Retrace"]
    (axes,) = report.figures["sweep_returns_lam"].axes
    line, interval, point, *_ = axes.lines
    np.testing.assert_allclose(line.get_xydata(), [[0.2, 0.7], [0.9, 1.4]])
    np.testing.assert_allclose(interval.get_xydata(), [[0.2, 0.2], [0.2, 1.2]])
    curves = {c.get_label(): c for c in report.figures["learning_curves"].axes[0].lines}
    assert to_hex(point.get_color()) == curves["returns=lambda returns.lam=0.2"].get_color()


def test_a_sweep_crosses_the_point_of_a_group_with_a_diverged_seed(tmp_path):
    make_run(tmp_path / "sound", {"gamma": 0.5}, score=1)
    file = make_run(tmp_path / "unsound", {"gamma": 0.9}, score=0.25) / "summary.json"
    file.write_text(file.read_text().replace('"diverged": false', '"diverged": true'))
    report = Report(tmp_path)
    assert report.key("sweep_gamma") == ["a seed diverged"]
    (cross,) = (x for x in report.figures["sweep_gamma"].axes[0].lines if x.get_marker() == "x")
    assert cross.get_xydata().tolist() == [[0.9, 0.25]]


def test_the_users_labels_go_by_folder_or_by_name(tmp_path):
    for name, gamma in (("ours/a", 0.1), ("ours/b", 0.2), ("theirs", 0.3), ("other", 0.4)):
        make_run(tmp_path / name, {"gamma": gamma})
    report = Report(tmp_path, {str(tmp_path / "ours"): "Ours", "gamma=0.3": "λ & 50% [x_1]"})
    names = ["gamma=0.4", "Ours gamma=0.1", "Ours gamma=0.2", "λ & 50% [x_1]"]
    assert report.names == report.key("learning_curves") == names
    assert (
        r"{$\lambda$ \& 50\% [x\_1]} & {1} & $-0.040$" in (report.out / "summary.tex").read_text()
    )
    with pytest.raises(SfrlError, match="neither a folder of these runs nor a group"):
        Report(tmp_path, {"gamma=0.5": "x"})


def test_figure_3_is_only_for_runs_that_played_the_same_targets_in_turn(tmp_path):
    make_run(tmp_path / "together", held_out=True)
    assert "figure_3" not in Report(tmp_path).figures
    in_turn = {"agent.order": "in_turn"}
    make_run(tmp_path / "a", in_turn | {"tasks.sampling": [3, 1]}, held_out=True)
    make_run(tmp_path / "b", in_turn | {"env.targets": [[0.2, 0], [0, 0.2]]}, held_out=True)
    make_run(tmp_path / "c", in_turn | {"tasks.sampling": [1, 0]}, held_out=True)
    report = Report(tmp_path)
    assert [report.key(name) for name in report.figures if "figure_3" in name] == [
        [name] for name in report.names[:2]
    ]
    steps = report.figures["learning_curves"].axes[0].lines[0].get_xdata()
    trained = report.figures["figure_3"].axes[0].lines[0].get_xdata()
    np.testing.assert_allclose(trained, np.where(steps < 60, steps / 60, 1 + (steps - 60) / 20))


def cut(lines=None):
    return lambda text: "".join(text.splitlines(True)[:lines]) if lines else text[: len(text) // 2]


@pytest.mark.parametrize(
    ("file", "damage", "seeds"),
    [
        ("config.yaml", None, 1),
        ("config.yaml", cut(), 1),
        ("config.yaml", cut(6), 1),
        ("summary.json", None, 1),
        ("summary.json", cut(), 1),
        ("summary.json", lambda text: "{}", 1),
        ("summary.json", lambda text: text.replace("3.441550076007843", '"x"'), 1),
        ("summary.json", lambda text: text.replace("3.441550076007843", "1, 2"), 1),
        ("metrics.jsonl", None, 2),
        ("metrics.jsonl", cut(), 2),
        ("metrics.jsonl", cut(2), 2),
        ("metrics.jsonl", lambda text: "[]\n" + text, 2),
    ],
)
def test_a_damaged_run_is_named_and_stops_no_other(tmp_path, file, damage, seeds):
    make_run(tmp_path / "good")
    path = make_run(tmp_path / "bad", {"seed": 1}) / file
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    report = Report(tmp_path)
    assert str(path.parent) in report.printed
    assert report.table(measure="score")[0]["seeds"] == str(seeds)
    assert report.figures["learning_curves"].axes[0].lines[0].get_xdata()[-1] == 80


def test_links_to_runs_and_to_sweeps_are_followed_once(tmp_path):
    top = make_run(tmp_path / "top/plain").parent
    (top / "run").symlink_to(make_run(tmp_path / "elsewhere", {"seed": 1}))
    (top / "sweep").symlink_to(make_run(tmp_path / "sweep/0", {"seed": 2}).parent)
    (top / "sweep/circle").symlink_to(top)
    (top / "twice").symlink_to(top / "plain")
    report = Report(top)
    assert report.table(measure="score")[0]["seeds"] == "3"
    assert "Left out" not in report.printed


def test_a_seed_that_diverged_in_an_earlier_task_is_counted_and_named(tmp_path):
    make_run(tmp_path / "whole", source="four_room")
    early = make_run(tmp_path / "early", {"seed": 1}, source="four_room")
    summary = json.loads((early / "summary.json").read_text())
    summary |= {"steps": 20, "tasks": summary["tasks"] | {"train": ["task 1"]}}
    summary["runs"][0]["diverged"] = True
    summary["runs"][0]["train"] |= {"return": [4.0], "score": [None]}
    (early / "summary.json").write_text(json.dumps(summary))
    (early / "metrics.jsonl").write_text(cut(3)((early / "metrics.jsonl").read_text()))
    (early / "checkpoint.safetensors").unlink()
    report = Report(tmp_path)
    assert f"diverged: seeds [1] of {early}" in report.printed
    (row,) = report.table()
    assert (row["seeds"], row["diverged"]) == ("2", "1")
    assert float(row["mean"]) == pytest.approx((4 - 0.7927039563813925) / 4)
    assert report.figures["learning_curves"].axes[0].lines[0].get_xdata()[-1] == 80


def test_a_run_is_reported_and_normalised_without_its_environment(tmp_path):
    env = {"kind": "gymnasium", "id": "a_package_that_is_gone:Thing-v0"}
    folder = make_run(tmp_path / "a", {"env": env, "tasks.train": ["target_0"]}, source="dqn")
    summary = json.loads((folder / "summary.json").read_text())
    summary["tasks"] |= {"train": ["target_0"], "validation": ["target_0"]}
    summary["runs"][0] = {"seed": 0, "diverged": False, "train": {"return": [9.0]}}
    summary["runs"][0]["utility"] = {"expected": 2.5}
    (folder / "summary.json").write_text(json.dumps(summary))
    means = {r["measure"]: float(r["mean"]) for r in Report(tmp_path, normalise=[folder]).table()}
    assert means == {"return": 9, "normalised": 1, "expected": 2.5}


def single_task_dqn(folder, changes=(), last=9.0, diverged=False):
    changes = {"tasks.train": ["target_0"], "seed": 0} | dict(changes)
    make_run(folder, changes, source="dqn")
    summary = json.loads((folder / "summary.json").read_text())
    summary["tasks"] |= {"train": ["target_0"], "validation": ["target_0"]}
    summary["runs"][0] = {
        "seed": changes["seed"],
        "diverged": diverged,
        "train": {"return": [last]},
    }
    (folder / "summary.json").write_text(json.dumps(summary))
    return folder


@pytest.mark.parametrize("fault", ["diverged", "no metrics", "no gain"])
def test_an_unsound_dqn_is_named_and_sets_no_level(tmp_path, fault):
    sound = single_task_dqn(tmp_path / "sound")
    last = -5.0 if fault == "no gain" else 20.0
    unsound = single_task_dqn(tmp_path / "unsound", {"seed": 1}, last, fault == "diverged")
    if fault == "no metrics":
        (unsound / "metrics.jsonl").unlink()
    alone = Report(sound, normalise=[unsound])
    assert {row["measure"] for row in alone.table()} == {"return"}
    assert f"in a split with the task of {unsound}" in alone.printed
    if fault != "no gain":
        both = Report(sound, normalise=[sound, unsound])
        assert [float(row["mean"]) for row in both.table(measure="normalised")] == [1]
        assert f"seed 1 of {unsound}" in both.printed


def test_a_dqn_normalises_only_returns_of_its_own_distance_scale(tmp_path):
    plain, stretched = (
        single_task_dqn(tmp_path / str(x), {"env.distance_scale": x}) for x in (1, 4)
    )
    with pytest.raises(SfrlError, match="no DQN for target_0"):
        Report(stretched, normalise=[plain])
    (row,) = Report(stretched, normalise=[stretched]).table(measure="normalised")
    assert float(row["mean"]) == 1


def test_out_replaces_an_earlier_report_and_never_the_users_files(tmp_path):
    def report(*runs):
        comparison.compare(runs, [], out, make_console(quiet=True))

    def contents():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    out = tmp_path / "out"
    (out / ".partial").mkdir(parents=True)
    (out / ".partial/notes.txt").write_text("mine")
    report(KEPT / "four_room")
    assert (out / "figure_2.pdf").read_bytes().startswith(b"%PDF")
    (out / "figure_2.png").write_text("edited")
    report(KEPT / "dqn")
    assert not (out / "figure_2.pdf").exists()
    assert (out / "figure_2.png").read_text() == "edited"
    assert (out / ".partial/notes.txt").read_text() == "mine"
    before = contents()
    with pytest.raises(SfrlError, match=r"holds figure_2\.png"):
        report(KEPT / "four_room")
    assert contents() == before


def test_folders_of_every_kept_format_are_reported_together(tmp_path):
    kept = sorted(KEPT.parent.glob("format_*/*"))
    for folder in kept:
        shutil.copytree(folder, tmp_path / folder.parent.name / folder.name)
    report = Report(tmp_path)
    assert sum(row["folders"].count("format_") for row in report.table("groups")) == len(kept)
    assert sorted(report.key("learning_curves")) == sorted(report.names)

"""The scripts behind the docs, at toy sizes, so that they keep step with the library."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_the_four_room_report_prints_the_table_in_the_docs(script, monkeypatch, tmp_path, capsys):
    four_room = script("four_room")
    monkeypatch.setattr(four_room, "DOCS", tmp_path)
    monkeypatch.setattr(four_room, "TUNING_TASKS", 1)
    (tmp_path / "images").mkdir()
    four_room.report()
    page = (ROOT / "docs/four-room.md").read_text("utf-8").replace("**", "")
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    table = page[page.index("| agent | solid walls |") :].split("\n\n")[0].splitlines()
    for column, walls in enumerate(four_room.WALLS, 2):
        cells = {line.split("|")[column].strip() for line in table}
        printed = {row[3] for row in rows if row[1] == walls}
        assert len(printed) >= 8
        assert printed == {cell for cell in cells if "[" in cell}
    later = page[page.index("| tasks 21 to 250 |") :].split("\n\n")[0].splitlines()[2:]
    printed = {" | ".join(row[5:]).strip(" |") for row in rows}
    for cells in (line.strip(" |").split(" | ") for line in later):
        assert {" | ".join(cells[1:3]), " | ".join(cells[3:])} <= printed
    for figure in ("solid", "paper", "paths"):
        assert (tmp_path / f"images/four_room_{figure}.png").exists()


def test_rollouts_show_that_psi_improves_with_training(script):
    common, results, overrides = script("common"), script("results"), ("steps=8000", "device=cpu")
    config, trainer = common.compose_config(*overrides), common.trainer_of(*overrides)
    before, _ = results.psi_error(config, trainer.policy(), copies=20)
    common.advance(trainer, 8000)
    after, _ = results.psi_error(config, trainer.policy(), copies=20)
    assert after < before / 2

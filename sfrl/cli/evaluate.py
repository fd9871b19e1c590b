"""evaluate.py and sfrl-evaluate."""

from typing import Any

from sfrl.cli import hydra_app
from sfrl.display.tables import make_console
from sfrl.runs.config import validated
from sfrl.runs.evaluate_command import Request, inspect


def _evaluate(tree: dict[str, Any]) -> None:
    hydra_app.folder_name(tree["run_dir"])
    tree["eval"] = {key: value for key, value in tree["eval"].items() if value is not None}
    inspect(validated(Request, tree), make_console())


def main() -> None:
    hydra_app.run("evaluate", Request, _evaluate)

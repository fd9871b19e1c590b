"""evaluate.py and sfrl-evaluate."""

from typing import Any

from sfrl.cli import hydra_app
from sfrl.display.tables import make_console
from sfrl.runs.evaluate_command import EvaluateRequest, evaluate_run
from sfrl.runs.trees import validated


def _evaluate(tree: dict[str, Any]) -> None:
    hydra_app.folder_name(tree["run_dir"])
    tree["eval"] = {key: value for key, value in tree["eval"].items() if value is not None}
    evaluate_run(validated(EvaluateRequest, tree), make_console())


def main() -> None:
    hydra_app.run("evaluate", EvaluateRequest, _evaluate)

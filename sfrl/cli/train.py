"""train.py and sfrl-train."""

from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from sfrl.cli import hydra_app
from sfrl.core.errors import SfrlError
from sfrl.display.tables import make_console
from sfrl.runs import training
from sfrl.runs.config import Config, validated


def _train(tree: dict[str, Any]) -> None:
    run_dir, hydra = tree.pop("run_dir"), HydraConfig.get()
    if hydra.mode == RunMode.MULTIRUN:
        run_dir = hydra.runtime.output_dir
    if run_dir in (None, ""):
        raise SfrlError("run_dir is empty: name a folder, or leave it out")
    training.train(validated(Config, tree), str(run_dir), make_console())


def main() -> None:
    hydra_app.run("train", _train)

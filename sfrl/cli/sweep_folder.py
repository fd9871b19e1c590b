"""Keeping a sweep from overwriting a user's file with Hydra's record of the sweep."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from sfrl.cli.errors import one_message
from sfrl.core.errors import SfrlError

ALWAYS_RECORDED = {"hydra", "run_dir", "experiment", "agent", "tasks"}


class KeepUsersFile(Callback):
    """Named in conf/train.yaml."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        record = Path(config.hydra.sweep.dir) / "multirun.yaml"
        with one_message():  # which exits: of an exception here, Hydra would only warn
            if os.path.lexists(record) and not _is_an_earlier_sweeps(record):
                raise SfrlError(
                    f"{record} would be overwritten, and is no part of a sweep. "
                    "Choose another run_dir."
                )


def _is_an_earlier_sweeps(record: Path) -> bool:
    with suppress(OSError, yaml.YAMLError):
        tree = yaml.safe_load(record.read_bytes())
        return isinstance(tree, dict) and tree.keys() >= ALWAYS_RECORDED
    return False

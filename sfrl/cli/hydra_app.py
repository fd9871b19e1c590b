"""Running a function under Hydra."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from sfrl.cli import composition
from sfrl.cli.arguments import quoted
from sfrl.cli.composition import CONFIG_ERRORS, as_tree, register_defaults
from sfrl.cli.errors import one_message
from sfrl.core.errors import SfrlError
from sfrl.core.settings import Settings

OBJECTS_PER_COLLECTION = 50_000

Task = Callable[[dict[str, Any]], None]


def run(name: str, settings: type[Settings], task: Task) -> None:
    """Run `task` on conf/NAME.yaml and the command line, whose keys are those of `settings`."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints its own traceback and exits
    # Or Python searches all of torch's objects for garbage, many times over and again at exit.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    sys.argv[1:] = quoted(sys.argv[1:], settings)
    register_defaults()
    with one_message(*CONFIG_ERRORS):
        hydra.main(str(composition.CONF), name, version_base="1.3")(partial(_job, task))()


def folder_name(run_dir: Any) -> str:
    if run_dir in (None, ""):
        raise SfrlError("run_dir is empty: name the run's folder, as in run_dir=outputs/first")
    if not isinstance(run_dir, str):
        raise SfrlError(f"run_dir was read as {run_dir!r}: put it in quotes in your config file")
    return run_dir


def _job(task: Task, composed: DictConfig) -> None:
    # As `python -m` does, so that `env.id=module:Id` finds a file in the working folder.
    sys.path.append(str(Path.cwd()))
    # A sweep's error must reach its launcher. A lone job's would gain a line of Hydra's on the way.
    in_sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    with nullcontext() if in_sweep else one_message(*CONFIG_ERRORS):
        task(as_tree(composed))

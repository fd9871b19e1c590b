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
from sfrl.cli.composition import CONFIG_ERRORS, as_tree, compose, register_defaults
from sfrl.cli.errors import one_message
from sfrl.cli.implied import experiment_implied_by
from sfrl.cli.request import train_request
from sfrl.core.errors import SfrlError
from sfrl.core.settings import Settings
from sfrl.runs.config import TAGS, Config
from sfrl.runs.datasets import with_dataset
from sfrl.runs.resolve import resolve
from sfrl.runs.trees import validated

OBJECTS_PER_COLLECTION = 50_000

Task = Callable[[dict[str, Any]], None]


def compose_config(*overrides: str) -> Config:
    """The resolved config that `train.py` would build from these arguments, for use in Python."""
    implied = experiment_implied_by(overrides)
    arguments = [*[f"experiment={implied}"] * bool(implied), *quoted(overrides, Config)]
    given = dict(x.lstrip("+~").partition("=")[::2] for x in overrides)
    keys = [f"{key}.{TAGS[key]}" if key in TAGS else key for key in given]
    request = train_request(compose(arguments), keys, {x: given[x] for x in given.keys() & TAGS})
    return resolve(with_dataset(validated(Config, request.values), None))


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

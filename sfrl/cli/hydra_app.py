"""Running a function under Hydra."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from sfrl.cli.errors import one_message
from sfrl.core.settings import Settings
from sfrl.runs import config
from sfrl.runs.resolve import resolve

PACKAGE = Path(__file__).parent.parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
"""A wheel carries conf/ inside the package, and a checkout has it alongside."""

Task = Callable[[dict[str, Any]], None]

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError)
GROUPS = {"env", "agent", "returns", "features", "logger"}


def register_defaults() -> None:
    """Offer each settings class's defaults as `/defaults/KIND`, so that they stand once."""
    store = ConfigStore.instance()
    root = config.Config().model_dump(mode="json", exclude=GROUPS)
    del root["library"]["adapted"], root["library"]["stored_steps"]  # not for users to set
    store.store("train", root, group="defaults", package="_global_")
    store.store("logger", config.LoggerSettings().model_dump(mode="json"), group="defaults")
    kinds: tuple[type[Settings], ...] = (
        *config.AnyEnv.__args__,
        *config.AnyAgent.__args__,
        *config.AnyFeatures.__args__,
    )
    for kind in kinds:
        node = kind().model_dump(mode="json")
        store.store(node["kind"], node, group="defaults")


def as_tree(composed: DictConfig) -> dict[str, Any]:
    """Plain values. A W&B agent passes YAML's null as the text "None"."""

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        return None if value == "None" else value

    tree: dict[str, Any] = convert(
        OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    )
    return tree


def compose_config(*overrides: str) -> config.Config:
    """The resolved config that `train.py` would build from these arguments, for use in Python."""
    register_defaults()
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        composed = hydra.compose("train", list(overrides), return_hydra_config=True)
    OmegaConf.set_struct(composed, False)
    composed.experiment = composed.pop("hydra").runtime.choices.experiment
    del composed["run_dir"]
    return resolve(config.validated(config.Config, as_tree(composed)))


def run(name: str, task: Task) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints its own traceback and exits
    register_defaults()
    with one_message(*CONFIG_ERRORS):
        hydra.main(str(CONF), name, version_base="1.3")(partial(_job, task))()


def _job(task: Task, composed: DictConfig) -> None:
    # As `python -m` does, so that `env.id=module:Id` finds a file in the working folder.
    sys.path.append(str(Path.cwd()))
    # A sweep's error must reach its launcher. A lone job's would gain a line of Hydra's on the way.
    in_sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    with nullcontext() if in_sweep else one_message(*CONFIG_ERRORS):
        task(as_tree(composed))

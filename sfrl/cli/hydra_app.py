"""Running a function under Hydra."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from sfrl.cli.errors import one_message
from sfrl.core.settings import Settings
from sfrl.runs import config

PACKAGE = Path(__file__).parent.parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
"""A wheel carries conf/ inside the package, and a checkout has it alongside."""

GROUPS = {"env", "agent", "returns", "features", "logger"}


def register_defaults() -> None:
    """Offer each settings class's defaults as `/defaults/KIND`, so that they stand only in Python."""
    store = ConfigStore.instance()
    root = config.Config().model_dump(mode="json", exclude=GROUPS)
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

    tree: dict[str, Any] = convert(OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    return tree


def allow_local_modules() -> None:
    """As `python -m` does, so that `env.id=module:Id` finds a file in the working folder."""
    sys.path.append(str(Path.cwd()))


def run(name: str, task: Callable[[DictConfig], None]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints its own traceback and exits
    register_defaults()
    with one_message(HydraException, OmegaConfBaseException, YAMLError):
        hydra.main(str(CONF), name, version_base="1.3")(task)()

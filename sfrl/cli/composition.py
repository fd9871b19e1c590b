"""The files in conf/ as plain values, for the commands and for Python alike."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from sfrl.runs import config

PACKAGE = Path(__file__).parent.parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
"""A wheel carries conf/ inside the package, and a checkout has it alongside."""

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError)


def has_file(group: str, option: str) -> bool:
    return f"{option}.yaml" in (path.name for path in (CONF / group).glob("*.yaml"))


def class_defaults() -> dict[str, dict[str, Any]]:
    """Each settings class's defaults, by the name that they have under `/defaults/`."""
    root = config.Config().model_dump(mode="json", exclude={*config.TAGS, "stated"})
    del root["library"]["adapted"], root["library"]["stored_steps"]  # not for users to set
    del root["dataset"]["transitions"], root["dataset"]["checksum"]
    kinds = (*config.AnyEnv.__args__, *config.AnyAgent.__args__, *config.AnyFeatures.__args__)
    nodes = [x.model_construct().model_dump(mode="json", exclude={"learned_from"}) for x in kinds]
    logger = config.LoggerSettings().model_dump(mode="json")
    return {"train": root, "logger": logger} | {node["kind"]: node for node in nodes}


def register_defaults() -> None:
    """Offer the classes' defaults to the files in conf/, so that they stand once."""
    for name, node in class_defaults().items():
        package = "_global_" if name == "train" else None
        ConfigStore.instance().store(name, node, group="defaults", package=package)


def as_tree(composed: DictConfig) -> dict[str, Any]:
    """Plain values. A W&B agent passes YAML's null as the text "None"."""

    def convert(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(key, item) for key, item in value.items()}
        return None if value == "None" and key != "run_dir" else value

    tree: dict[str, Any] = convert(
        "", OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    )
    return tree


def compose(overrides: Sequence[str]) -> dict[str, Any]:
    """The settings that `train.py` would start from, given these arguments."""
    edited = [(path, path.stat().st_mtime_ns) for path in CONF.rglob("*.yaml")]
    return copy.deepcopy(_composed(tuple(overrides), repr((edited, class_defaults()))))


@cache
def _composed(overrides: tuple[str, ...], defaults_version: str) -> dict[str, Any]:
    # A loader of our own, since `hydra.initialize` fails inside a user's Hydra app.
    loader = ConfigLoaderImpl(create_config_search_path(str(CONF)))
    with _own_store():
        composed = loader.load_configuration("train", list(overrides), RunMode.RUN, False)
    with open_dict(composed):
        composed.experiment = composed.pop("hydra").runtime.choices.experiment
        del composed["run_dir"]
    return as_tree(composed)


@contextmanager
def _own_store() -> Iterator[None]:
    """Keeps our entries in Hydra's global store apart from those of a user's app."""
    store = ConfigStore.instance()
    theirs, store.repo = store.repo, {"hydra": store.repo["hydra"]}
    try:
        register_defaults()
        yield
    finally:
        store.repo = theirs

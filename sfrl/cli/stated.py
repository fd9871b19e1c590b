"""Which settings of a Hydra job its user stated, on the command line or in files of their own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import OmegaConf

from sfrl.cli import composition
from sfrl.cli.request import chosen_in
from sfrl.runs.config import TAGS
from sfrl.runs.trees import flatten


def stated_in_job() -> tuple[set[str], dict[str, str]]:
    """The `keys` and `choices` of a `TrainRequest`."""
    keys: set[str] = set()
    choices: dict[str, str] = {}
    for name, package, tree in _own_files():
        for entry in tree.pop("defaults", ()):
            if isinstance(entry, dict):
                choices |= chosen_in(entry)
            elif entry != "_self_":
                choices[f"{name} builds on {entry}"] = entry
        keys |= set(flatten(tree, f"{package}." if package else ""))
    for override in OverridesParser.create().parse_overrides(_overrides("task")):
        key, value = override.key_or_group, override.value()
        if key in TAGS and isinstance(value, str):
            choices[key] = value
        else:
            keys |= set(flatten({key: value}))
    choices = {
        group: option
        for group, option in choices.items()
        if not group.startswith(("hydra/", "logger")) and group != "experiment"
    }
    keys |= {f"{group}.{TAGS[group]}" for group in choices if group in TAGS}
    return {key for key in keys if key.split(".")[0] != "hydra"}, choices


def _overrides(which: str) -> list[str]:
    return list(getattr(HydraConfig.get().overrides, which))


def _own_files() -> Iterator[tuple[str, str, Any]]:
    """The name, package and contents of each composed file that does not ship with sfrl."""
    job = HydraConfig.get()
    places = [place for place in job.runtime.config_sources if place.schema != "structured"]
    sources = [
        SourcesRegistry.instance().resolve(place.schema)(
            place.provider, f"{place.schema}://{place.path}"
        )
        for place in places
    ]
    shipped = [x for x in sources if x.provider == "hydra" or Path(x.path) == composition.CONF]
    if len(shipped) == len(sources):
        return
    loader, overrides = GlobalHydra.instance().config_loader(), _overrides("hydra")
    overrides += _overrides("task")
    for entry in loader.compute_defaults_list(job.job.config_name, overrides, RunMode.RUN).defaults:
        name = str(entry.config_path)
        source = next((source for source in sources if source.is_config(name)), None)
        if source and source not in shipped:
            contents = OmegaConf.to_container(source.load_config(name).config)
            yield name, entry.package or "", contents

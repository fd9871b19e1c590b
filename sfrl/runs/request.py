"""What a command or a call of `sfrl.train` asks for, and which part of that its user stated."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sfrl.core.settings import Settings
from sfrl.runs.config import Config, Stated, saved_config
from sfrl.runs.presets import fit_preset
from sfrl.runs.trees import flatten, validated

TASK_LISTS = ("tasks.train", "tasks.validation", "tasks.held_out", "library.add")


@dataclass(frozen=True)
class TrainRequest:
    values: dict[str, Any]
    """Every setting: the stated ones, and today's defaults for the rest."""
    keys: Collection[str]
    """The dotted keys that were stated."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The config files that were chosen by name, by group."""
    tuned: Collection[str] = ()
    """The dotted keys that the experiment changes in a general one that it builds on."""

    def __post_init__(self) -> None:
        fit_preset(self.values, self.states, self._is_chosen)

    def _is_chosen(self, key: str) -> bool:
        """An experiment that tunes a key under `for_joints` too means that value for joints."""
        is_tuned = touches(key, self.tuned) and not touches(f"for_joints.{key}", self.tuned)
        return is_tuned or self.states(key)

    @property
    def stated(self) -> Stated:
        flat = flatten(self.values)
        named = {key: flat.get(key) for key in TASK_LISTS}
        files = {key: x for key, x in named.items() if isinstance(x, str) and Path(x).suffix}
        keys = {key.removeprefix("for_joints.") for key in self.keys}  # where their values end up
        return Stated(keys=tuple(sorted(keys)), choices=dict(self.choices), files=files)

    def states(self, key: str) -> bool:
        return touches(key, self.keys)

    def config(self) -> Config:
        """Under today's defaults."""
        return validated(Config, self.values | {"stated": self.stated})

    def over(self, saved: Config, keys: Collection[str]) -> Config:
        """The `saved` config, with this request's values at `keys`."""
        # Checked apart, since what a user names may be called, and what a folder names may not.
        env = validated(Config, {"env": self.values["env"]}).env.model_dump()
        return saved_config(_overlaid(saved, self.values | {"env": env}, keys, ""))


def touches(key: str, keys: Collection[str]) -> bool:
    """Whether one of `keys` is `key`, holds it or lies inside it."""
    return any(f"{key}.".startswith(f"{x}.") or x.startswith(f"{key}.") for x in keys)


def _overlaid(
    saved: Settings, values: dict[str, Any], keys: Collection[str], prefix: str
) -> dict[str, Any]:
    tree = saved.model_dump()
    for name in tree | values:
        key, old, new = prefix + name, getattr(saved, name, None), values.get(name)
        if not touches(key, keys):
            continue
        if key not in keys and isinstance(old, Settings) and isinstance(new, dict):
            tree[name] = _overlaid(old, new, keys, f"{key}.")
        elif name in values:
            tree[name] = new
        else:
            del tree[name]
    return tree

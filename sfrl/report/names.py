"""One short name for each group."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sfrl.core.errors import SfrlError
from sfrl.report.differences import differing_keys, distinct, signature
from sfrl.report.groups import Group

MAX_NAME, MAX_VALUE = 60, 24

Names = dict[Group, str]


def name_groups(groups: Sequence[Group], chosen: Names, ignoring: str = "") -> Names:
    """The user's `chosen` name or else the experiment, and the settings that tell groups apart."""
    experiments = {group: group.config.experiment for group in groups}
    automatic = _within(experiments, len(set(experiments.values())) > 1, ignoring)
    return _numbered(automatic | _within(chosen, True, ignoring))


def chosen_names(groups: Sequence[Group], labels: Mapping[str, str]) -> Names:
    """`labels` gives the user's own names, by a group's automatic name or by a folder of runs."""
    names = name_groups(groups, {})
    chosen = {
        group: " ".join(label.split())
        for target, label in labels.items()
        for group in _meant_by(target, names)
    }
    if not all(chosen.values()):
        raise SfrlError("--label was given an empty name")
    return chosen


def _describe(groups: Sequence[Group], keys: Sequence[str]) -> Names:
    """Each group's values for `keys`. Where that is long, just for enough to tell them apart."""
    texts = _joined(groups, keys)
    if max(map(len, texts.values())) <= MAX_NAME:
        return texts
    needed = list(keys)
    for key in reversed(keys):
        others = [other for other in needed if other != key]
        if distinct(groups, others) == distinct(groups, keys):
            needed = others
    return {
        group: text if len(text) <= MAX_NAME else text[:MAX_NAME] + "…"
        for group, text in _joined(groups, needed).items()
    }


def _within(families: Names, always: bool, ignoring: str) -> Names:
    """Tell apart the groups of each family, whose own name comes first if `always`."""
    members, names = defaultdict(list), {}
    for group, family in families.items():
        members[family].append(group)
    for family, siblings in members.items():
        keys = [key for key in differing_keys(siblings) if key != ignoring]
        for group, text in _describe(siblings, keys).items():
            names[group] = f"{family} {text}".strip() if always or not text else text
    return {group: names[group] for group in families}


def _numbered(names: Names) -> Names:
    counts = Counter(names.values())
    return {
        group: name if counts[name] == 1 else f"{name} ({number})"
        for number, (group, name) in enumerate(names.items(), 1)
    }


def _meant_by(target: str, names: Names) -> list[Group]:
    folder = Path(target).expanduser().resolve()
    meant = [group for group, name in names.items() if name == target] or [
        group
        for group in names
        if any(member.folder.resolve().is_relative_to(folder) for member in group.members)
    ]
    if not meant:
        raise SfrlError(
            f"--label {target!r} is neither a folder of these runs nor a group. The groups are "
            + ", ".join(map(repr, names.values()))
        )
    return meant


def _joined(groups: Sequence[Group], keys: Sequence[str]) -> Names:
    values = {key: _short_values(groups, key) for key in keys}
    return {
        group: " ".join(
            f"{key.removesuffix('.name').removesuffix('.kind')}={values[key][group]}"
            for key in keys
            if group.settings.get(key) is not None
        )
        for group in groups
    }


def _short_values(groups: Sequence[Group], key: str) -> Names:
    """A value that is too long, or would look like another, gets a number: see groups.csv."""
    texts = {signature(group, [key]): _short(group.settings.get(key)) for group in groups}
    counts = Counter(texts.values())
    short = {
        value: text if len(text) <= MAX_VALUE and counts[text] == 1 else f"#{number}"
        for number, (value, text) in enumerate(texts.items(), 1)
    }
    return {group: short[signature(group, [key])] for group in groups}


def _short(value: Any) -> str:
    if isinstance(value, dict):  # a task with a name
        return str(value.get("name", value))
    if not isinstance(value, list):
        return str(value)
    items = [f"{x:g}" if isinstance(x, float) else _short(x) for x in value]
    if len(",".join(items)) + 2 > MAX_VALUE and len(items) > 2:
        items = [items[0], "…", items[-1]]
    return f"[{','.join(items)}]"

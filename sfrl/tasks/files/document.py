"""Tasks in JSON or YAML."""

from typing import Any

import yaml

from sfrl.tasks.files.cells import Entries, LineError, number


def read_document(text: str) -> Entries:
    """A list of tasks, or a mapping from names to tasks; either may stand under `tasks`."""
    root = yaml.compose(text, yaml.SafeLoader)
    if isinstance(root, yaml.MappingNode):
        items = _items(root)
        root = items["tasks"] if set(items) == {"tasks"} else root
    if isinstance(root, yaml.MappingNode):
        for name, node in _items(root).items():
            entry = _value(node)
            yield _line(node), {"name": name} | (entry if isinstance(entry, dict) else {"w": entry})
    elif isinstance(root, yaml.SequenceNode):
        yield from ((_line(node), _value(node)) for node in root.value)
    elif root is not None:
        raise LineError(_line(root), "expected a list of tasks")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _text(node: yaml.Node) -> str:
    """A scalar as it was typed, so that `no` and `007` stay names. Joins JSON's surrogate pairs."""
    if not isinstance(node.value, str):
        raise LineError(_line(node), "expected a single value here")
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _items(node: yaml.MappingNode) -> dict[str, yaml.Node]:
    items: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if _text(key) in items:
            raise LineError(_line(key), f"{key.value!r} appears twice. Keep one.")
        items[_text(key)] = value
    return items


def _value(node: yaml.Node, key: str = "w") -> Any:
    """A task or, under any other `key`, a name or a weight."""
    if key == "name":
        return "" if node.tag.endswith(":null") else _text(node)
    if key not in ("w", "weights"):
        return number(_text(node), _line(node), ".")
    if isinstance(node, yaml.MappingNode):
        return {key: _value(value, key) for key, value in _items(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [_value(value, "weight") for value in node.value]
    return _text(node)

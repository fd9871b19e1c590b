"""Tasks in JSON or YAML. YAML's parser reads both, and keeps line numbers."""

from collections.abc import Sequence
from typing import Any

import yaml

from sfrl.tasks.files.cells import Entries, number, refusal, refuse_transposed


def read_document(text: str, features: Sequence[str]) -> Entries:
    """A list of tasks, or a mapping from names to tasks; either may stand under `tasks`."""
    root = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)  # JSON allows tabs
    if isinstance(root, yaml.MappingNode) and set(_items(root)) == {"tasks"}:
        root = root.value[0][1]
    if isinstance(root, yaml.SequenceNode):
        yield from ((_line(node), _value(node)) for node in root.value)
    elif isinstance(root, yaml.MappingNode) and set(nodes := _items(root)) != {"name", "w"}:
        tasks = {name: _value(node) for name, node in nodes.items()}
        refuse_transposed(_line(root), tasks, features)
        for name, w in tasks.items():
            yield _line(nodes[name]), {"name": name} | (w if isinstance(w, dict) else {"w": w})
    elif root is not None:
        raise refusal(_line(root), "expected a list of tasks, or a mapping from their names")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _text(node: yaml.Node) -> str:
    """A scalar as it was typed, so that `no` and `007` stay names. Joins JSON's surrogate pairs."""
    if not isinstance(node.value, str):
        raise refusal(_line(node), "expected a single value here")
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _items(node: yaml.MappingNode) -> dict[str, yaml.Node]:
    items: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if items.setdefault(_text(key), value) is not value:
            raise refusal(_line(key), f"{key.value!r} appears twice. Keep one.")
    return items


def _value(node: yaml.Node, key: str = "w") -> Any:
    """A task or, under any other `key`, a name or a weight."""
    if key == "name":
        return "" if node.tag.endswith(":null") else _text(node)
    if key not in ("w", "weights"):
        return number(_text(node), _line(node), key or "a feature")
    if isinstance(node, yaml.MappingNode):
        return {key: _value(value, key) for key, value in _items(node).items()}
    return _text(node) if isinstance(node.value, str) else [_value(x, "") for x in node.value]

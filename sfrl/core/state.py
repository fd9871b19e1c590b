"""Arrays by name: the form in which everything is checkpointed."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
State = dict[str, Array]


def nest(**parts: State) -> State:
    """Join states under their names: `nest(env={"qpos": x})` is `{"env/qpos": x}`."""
    return {f"{name}/{key}": value for name, part in parts.items() for key, value in part.items()}


def part(state: State, name: str) -> State:
    """The state that `nest` put under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}

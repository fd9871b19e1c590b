"""Checkpoints of earlier formats, brought up to today's as they load."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from sfrl.core.experience import Experience
from sfrl.core.spec import Spec
from sfrl.core.state import Array, State, nest, part


def from_format_1(config: dict[str, Any], state: State) -> State:
    """Only the deep agents changed. `state` is whole, or only its `policy/` part."""
    agent, old = config["agent"], part(state, "policy")
    if agent["kind"] not in ("sfdqn", "dqn"):
        return state
    layers = _layers(old, "hidden", "heads.linear")
    network = layers | _network_scales(agent, old)
    policy = _prefixed("network", network) | {"weights": old["weights"]}
    policy |= _goals(old) | _prefixed("features", _encoder(part(old, "encoder")))
    if not (learner := part(state, "learner")):
        return nest(policy=policy)

    # Format 1 summed what is now a mean, and left out the square's factor of 2.
    heads, _, features = old["offset"].shape[2:]
    terms = agent["batch"] * heads * features
    moments = {
        "mean": _unflattened(learner["adam_mean"] * (2 / terms), layers),
        "square": _unflattened(learner["adam_square"] * (2 / terms) ** 2, layers),
        "count": dict.fromkeys(layers, learner["adam_count"]),
    }
    replay, collector = _replay(config, state), part(state, "collector")
    collector["schedule/turns"] = np.zeros_like(collector.pop("episodes"))
    has_scales = bool(old["offset"].any() or learner["updates"][0])
    return {"diverged": learner["diverged"], "learner/updates": learner["updates"]} | nest(
        policy=policy,
        last_good=policy,
        learner=nest(
            target=network | _unflattened(learner["target"], layers),
            adam=nest(**{kind: _prefixed("network", own) for kind, own in moments.items()}),
            loss={"td": learner["squared_error"].ravel() / terms},
        ),
        scales=_scales(replay, has_scales),
        replay=replay,
        collector=collector,
    )


def sizes_of_format_1(bins: int | None, state: State) -> Spec:
    """Those runs recorded no spaces, and their networks need only the sizes."""
    first = state.get("network.hidden.layers.0.weight", state["network.heads.linear.weight"])
    goal_size = state["goals"].shape[2] if "goals" in state else 0
    obs_size = (first.shape[1] - goal_size) // (bins or 1)
    return Spec(np.zeros(obs_size), np.ones(obs_size), state["network.heads.scale"].shape[3], ())


def lacks_experience(names: Collection[str]) -> bool:
    return "replay/obs" in names and "experience/count" not in names


def with_experience(state: State) -> State:
    """Runs that kept no sample of their transitions take one from replay."""
    if not lacks_experience(state):
        return state
    replay = part(state, "replay")
    if "policy/features.centres" in state:  # the environment's own φ was not kept
        replay["features"] = np.zeros((*replay["discount"].shape, 0), np.float32)
    experience = Experience(replay["obs"].shape[1])
    experience.add_steps(replay)
    return state | nest(experience=experience.state())


def with_basis(state: State) -> State:
    """A φ̃ that was saved with no projection is its code, its distances and a constant."""
    added: State = {}
    for own in ("policy/features.", "last_good/features."):
        if f"{own}centres" in state and f"{own}projection" not in state:
            runs, centres, code = state[f"{own}centres"].shape
            same = np.tile(np.eye(code + centres + 1, dtype=np.float32), (runs, 1, 1))
            sight = np.zeros((runs, state[f"{own}coding.mean"].shape[2], 0), np.float32)
            added |= {f"{own}projection": same, f"{own}prior": same, f"{own}sight": sight}
    return state | added


def _prefixed(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def _layers(old: State, hidden: str, last: str) -> State:
    """In the order in which format 1 laid them out flat."""
    count = sum(name.startswith("bias") for name in old)
    names = [*(f"{hidden}.layers.{index}" for index in range(count - 1)), last]
    return {
        f"{name}.{kind}": np.concatenate(old[f"{kind}{index}"])
        for index, name in enumerate(names)
        for kind in ("weight", "bias")
    }


def _unflattened(flat: Array, layers: State) -> State:
    blocks = np.split(flat, np.cumsum([math.prod(x.shape) for x in layers.values()])[:-1])
    return {name: x.reshape(layers[name].shape) for name, x in zip(layers, blocks, strict=True)}


def _obs_size(old: State) -> int:
    return int(old["input_mean"].shape[2] - (old["goal_map"].shape[2] if "goal_map" in old else 0))


def _network_scales(agent: dict[str, Any], old: State) -> State:
    mean, scale = (old[name][..., : _obs_size(old)] for name in ("input_mean", "input_scale"))
    scales = {"heads.offset": old["offset"], "heads.scale": old["scale"]}
    if agent.get("bins"):
        return scales | {"coding.low": mean, "coding.step": scale}
    return scales | ({"coding.mean": mean, "coding.gain": 1 / scale} if agent["normalise"] else {})


def _goals(old: State) -> State:
    if "goal_map" not in old:
        return {}
    mean, scale = (old[name][..., _obs_size(old) :] for name in ("input_mean", "input_scale"))
    goals = (old["weights"] @ old["goal_map"] - mean) / scale
    return {"goals": goals, "goal_coding.mean": mean, "goal_coding.gain": 1 / scale}


def _encoder(old: State) -> State:
    if not old:
        return {}
    coding = {"coding.mean": old["mean"], "coding.gain": 1 / old["scale"]}
    basis = {name: old[name] for name in ("components", "centres")}
    return _layers(old, "hidden", "output") | coding | basis


def _replay(config: dict[str, Any], state: State) -> State:
    obs, features = state["collector/obs"].shape[2], state["policy/weights"].shape[2]
    *vectors, scalars = np.split(state["replay/rows"], np.cumsum([obs, obs, features]), 3)
    action, discount, follows, probability, task, reward = np.moveaxis(scalars, 3, 0)
    columns = dict(zip(("obs", "next_obs", "features"), vectors, strict=True)) | {
        "action": action.astype(np.int64),
        "discount": discount,
        "follows": follows.astype(bool),
        "probability": probability,
        "task": task.astype(np.int64),
        "written": state["replay/written"],
    }
    return columns | ({"reward": reward} if config["features"].get("learn_w", True) else {})


def _scales(replay: State, in_use: bool) -> State:
    """Format 1 kept no sums, so they start from what replay holds."""
    import torch

    from sfrl.deep.scales import COLUMNS, Scales

    _, runs, _, obs_size = replay["obs"].shape
    scales = Scales(runs, obs_size, replay["features"].shape[3])
    scales.start_from(*(torch.from_numpy(replay[name]) for name in COLUMNS))
    if in_use:
        scales.rescaling(torch.device("cpu"))  # so that the next move keeps the outputs
    return scales.state()

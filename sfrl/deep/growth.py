"""Starting a trainer from another run's heads and replay."""

import numpy as np
import torch

from sfrl.core.state import Array, State, part
from sfrl.deep.networks.psi import PER_HEAD, PER_NET
from sfrl.deep.policy import policy_tensors
from sfrl.deep.replay.storage import in_order
from sfrl.deep.tensors import fill
from sfrl.deep.trainer import DeepTrainer
from sfrl.tasks.library import reward_distances


def inherit(trainer: DeepTrainer, source: State, fitted: Array | None = None) -> None:
    """Take over replay, and start each head as the source's nearest: itself, if it was there.

    `fitted` [run, task, feature] are the tasks of an agent that knows them only by their rewards.
    """
    trainer.replay.load(in_order(part(source, "replay")))
    trainer.scales.restore(part(source, "scales"))
    trainer.experience.restore(part(source, "experience"))
    if fitted is None:
        trainer.set_tasks()
    else:
        trainer.agent.set_tasks(torch.tensor(fitted).to(trainer.agent.weights), trainer.replay)

    agent, old = trainer.agent, part(source, "policy")
    weights, (features,) = agent.weights.cpu().numpy(), trainer.replay.contents("features")
    nearest = np.stack(  # [run, head]
        [
            reward_distances(new, earlier, phi).argmin(1)
            for new, earlier, phi in zip(
                weights, old["weights"], features.cpu().numpy(), strict=True
            )
        ]
    )
    runs, heads = old["weights"].shape[:2]

    def by_head(array: Array, *shape: int) -> Array:
        """With `array` viewed as [run, *shape, head, rest], each new head's nearest."""
        index = nearest.reshape(runs, *[1] * len(shape), -1, 1)
        return np.take_along_axis(array.reshape(runs, *shape, heads, -1), index, -2)

    tensors = policy_tensors(agent, trainer.features)
    inherited = old | {"weights": weights}
    for name in tensors.keys() & old.keys():
        array, shape = old[name], tensors[name].shape
        has_nets = len(array) > runs or agent.network.nets > 1
        if has_nets and name.startswith(tuple(f"network.{x}" for x in PER_NET)):
            inherited[name] = by_head(array).reshape(shape)
        elif name.startswith(tuple(f"network.{x}" for x in PER_HEAD)):
            inherited[name] = by_head(array, array.shape[1]).reshape(shape)
    fill(tensors, inherited)
    agent.target.load_state_dict(agent.network.state_dict())
    trainer.last_good.renew()

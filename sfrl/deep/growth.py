"""Starting a trainer from another run's heads and replay."""

import numpy as np

from sfrl.core.state import State, part
from sfrl.deep.settings import SfdqnSettings
from sfrl.deep.tensors import fill
from sfrl.deep.trainer import DeepTrainer
from sfrl.tasks.library import reward_distances


def inherit(trainer: DeepTrainer, source: State) -> None:
    """Take over replay, and start each head as the source's nearest: itself, if it was there."""
    trainer.replay.inherit(part(source, "replay"))
    data = trainer.replay.contents()
    trainer.set_weights(data)

    policy, network = part(source, "policy"), trainer.agent.network
    old_weights, new_weights = policy["weights"], trainer.agent.weights.cpu().numpy()
    nearest = np.stack(  # [run, head]
        [
            reward_distances(new, old, features.cpu().numpy()).argmin(1)
            for new, old, features in zip(new_weights, old_weights, data.features, strict=True)
        ]
    )
    output_layer = str(len(network.mlp.weights) - 1)
    agent, inherited = trainer.plan.agent, {}
    separate = isinstance(agent, SfdqnSettings) and not agent.shared
    for name, tensor in network.tensors().items():
        array = policy[name]
        if name in ("offset", "scale"):
            array = np.take_along_axis(array, nearest[:, None, :, None, None], 2)
        elif name in network.mlp.tensors() and separate:
            array = np.take_along_axis(array, nearest[:, :, None, None], 1)
        elif name in ("weight" + output_layer, "bias" + output_layer):
            by_head = array.reshape(*array.shape[:3], old_weights.shape[1], -1)
            array = np.take_along_axis(by_head, nearest[:, None, None, :, None], 3)
        inherited[name] = array.reshape(tensor.shape)
    fill(network.tensors(), inherited)
    trainer.adopt_weights()

"""Fitting a network to the rewards in replay."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sfrl.core.fit import emphasis_of
from sfrl.core.streams import Uniforms
from sfrl.deep.execution import wrap
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.deep.optimiser import Adam
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay
from sfrl.deep.run_axis import mean_and_scale
from sfrl.deep.settings import Execution


def fit_rewards(
    network: nn.Module,
    predict: Callable[[Batch], Tensor],
    settings: LearnedFeatures,
    seeds: Sequence[int],
    replay: Replay,
    execution: Execution,
) -> None:
    """Train `network` until `predict` gives every task's standardised reward [run, batch, task].

    Of each transition, only the reward of the task that was played counts.
    """
    everything = replay.stored_rows()
    reward = Batch(replay, everything).reward
    mean, scale = mean_and_scale(reward.unsqueeze(2))
    first = next(network.parameters())  # [run, input, unit]
    optimiser = Adam(network)

    def update(drawn: Tensor, lr: Tensor) -> None:
        batch = Batch(replay, everything.gather(1, drawn))
        with torch.enable_grad():
            predicted = predict(batch).gather(2, batch.task.unsqueeze(2))
            target = (batch.reward.unsqueeze(2) - mean) / scale
            nn.functional.mse_loss(predicted, target, reduction="sum").backward()
        optimiser.step(lr)
        # Shrink each input's weights as a group, so that inputs the rewards ignore drop out.
        norms = first.norm(dim=2, keepdim=True).clamp(min=1e-12)
        first.mul_((1 - lr * settings.sparsity / norms).clamp(min=0))

    step = wrap(update, execution, replay.device)
    limits = [emphasis_of(x).cumsum()[:-1] / len(x) for x in reward.cpu().double().numpy()]
    draws = Uniforms(seeds, f"encoder batch {replay.written}", settings.batch)
    for number in range(settings.updates):
        drawn = np.stack(list(map(np.searchsorted, limits, draws[number])))
        step(torch.from_numpy(drawn), torch.tensor(settings.lr * (1 - number / settings.updates)))

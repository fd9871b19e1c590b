"""φ as the environment gives it."""

import numpy as np
import torch
from torch import Tensor, nn

from sfrl.core.classes import load_class
from sfrl.core.fit import fit_weights
from sfrl.core.state import Array
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.features.settings import FeatureSettings
from sfrl.deep.replay.storage import Replay, Transitions
from sfrl.deep.settings import Execution


class Features(nn.Module):
    """Stands between the environment and the agent, and decides what φ and w the agent sees."""

    learns_phi = False
    ridge = 0.0

    def __init__(self, settings: FeatureSettings, blueprint: Blueprint) -> None:
        super().__init__()
        self.settings = settings

    def seen(self, step: Transitions, tasks: Array) -> Transitions:
        """What is stored of a step [run, env, ...], given the true `tasks` [task, feature]."""
        if not self.settings.from_rewards:
            return step
        return step | {"reward": np.vecdot(step["features"], tasks[step["task"]])}

    def label(self, replay: Replay) -> None:
        """Compute φ̃ for replay's newest step, on its device, if `learns_phi`."""

    def fit(self, replay: Replay, execution: Execution) -> None:
        """Learn φ̃ from replay and recompute it there, if `learns_phi`."""

    def prior_of(self, run: int) -> Array | None:
        """What a task's w is expected to be like, for `fit_weights`, if anything is known."""
        return None

    def weights(self, replay: Replay, tasks: Array) -> Tensor:
        """The tasks [run, task, feature] as told to the agent, or as fitted to their rewards."""
        if not self.settings.from_rewards:
            return torch.tensor(tasks).float().to(replay.device).expand(replay.runs, -1, -1)
        columns = (x.cpu().numpy() for x in replay.contents("features", "task", "reward"))
        weights = np.zeros((replay.runs, len(tasks), replay.rows["features"].shape[1]))
        for run, (features, task, reward) in enumerate(zip(*columns, strict=True)):
            prior = self.prior_of(run)
            # A run whose φ̃ is not finite is left for the check on divergence.
            for index in np.unique(task) if np.isfinite(features).all() else ():
                played = task == index
                weights[run, index] = fit_weights(
                    features[played], reward[played], self.ridge, prior
                ).w
        return torch.tensor(weights).float().to(replay.device)


def build_features(settings: FeatureSettings, blueprint: Blueprint) -> Features:
    return load_class("features", settings.implementation, Features)(settings, blueprint)

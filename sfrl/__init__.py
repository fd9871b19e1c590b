"""Transfer in reinforcement learning with successor features and GPI."""

from pathlib import Path
from typing import Any

import gymnasium

from sfrl.core.errors import SfrlError
from sfrl.policy import Policy

__all__ = ["Policy", "SfrlError", "load", "train"]

gymnasium.register("sfrl/Reacher-v0", "sfrl.envs.single:reacher", max_episode_steps=500)
gymnasium.register("sfrl/FourRoom-v0", "sfrl.envs.single:four_room")


def load(run_dir: str | Path, run: int = 0, device: str = "cpu") -> Policy:
    """The policy of one of a folder's runs, counted from 0."""
    from sfrl.runs.loading import TrainedRuns

    return TrainedRuns(run_dir).policy(run, device)


def train(run_dir: str | Path, *, quiet: bool = False, **settings: Any) -> dict[str, Any]:
    """Train with the fields of `sfrl.runs.config.Config` as settings, and return the summary."""
    from sfrl.display.tables import make_console
    from sfrl.runs import config, training

    if "experiment" in settings:
        raise SfrlError("experiments are train.py's files: give sfrl.train the settings themselves")
    settings["experiment"] = "python"
    return training.train(config.validated(config.Config, settings), run_dir, make_console(quiet))

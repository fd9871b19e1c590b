"""Transfer in reinforcement learning with successor features and GPI."""

from collections.abc import Callable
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


def train(
    run_dir: str | Path,
    *,
    experiment: str | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Train as `train.py` would, or resume, and return the summary.

    `settings` override the experiment's, with a dict for each group. `env` may also be a function
    that makes a Gymnasium environment. `callback` gets each row of metrics.
    """
    from sfrl.cli.keywords import request_of
    from sfrl.display.tables import make_console
    from sfrl.runs import training

    return training.train(request_of(experiment, settings), run_dir, make_console(quiet), callback)

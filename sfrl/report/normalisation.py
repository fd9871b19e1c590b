"""The paper's normalised return: 0 is an untrained DQN, and 1 a DQN trained on that task alone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.report.groups import Group
from sfrl.runs.config import Config


def _kind(config: Config, w: Array) -> Hashable:
    """Equal for tasks that have the same returns. The reacher is the same in every direction."""
    env, episodes = config.env, (config.eval.steps, config.eval.epsilon)
    if isinstance(env, ReacherSettings) and np.count_nonzero(w) == 1:
        radius = np.hypot(*env.target_positions()[np.flatnonzero(w)[0]])
        return episodes, env.arm, round(radius, 6), w.sum()
    return episodes, env.model_dump_json(), tuple(w)


class Normaliser:
    def __init__(self, groups: Sequence[Group]) -> None:
        levels: dict[Hashable, list[tuple[float, float]]] = defaultdict(list)
        for group in groups:
            train = group.config.splits()["train"]
            if group.config.agent.kind != "dqn" or len(train) != 1:
                raise SfrlError(
                    f"--normalise takes DQN runs of one task each, unlike {group.label}"
                )
            first = {row["seed"]: row["train/return_mean"] for row in group.rows if not row["step"]}
            levels[_kind(group.config, train.weights[0])] += [
                (first[run["seed"]], run["train"]["return"][0]) for run in group.summary["runs"]
            ]
        self._levels = {kind: np.mean(pairs, axis=0) for kind, pairs in levels.items()}

    def __call__(self, config: Config, split: str, returns: Array) -> Array:
        """Normalise a split's `returns` [..., task]."""
        tasks, levels = config.splits()[split], []
        for name, w in zip(tasks.names, tasks.weights, strict=True):
            if (kind := _kind(config, w)) not in self._levels:
                raise SfrlError(
                    f"--normalise has no DQN for {name}, or for a rotation of it, that was "
                    "evaluated with the same eval.steps and eval.epsilon"
                )
            levels.append(self._levels[kind])
        untrained, trained = np.transpose(levels)
        normalised: Array = (returns - untrained) / (trained - untrained)
        return normalised

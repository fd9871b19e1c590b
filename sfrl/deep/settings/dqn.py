"""Settings of the goal-conditioned DQN."""

from typing import ClassVar, Literal

from sfrl.core.errors import SfrlError
from sfrl.deep.settings.common import DeepSettings


class DqnSettings(DeepSettings):
    kind: Literal["dqn"] = "dqn"
    relabel: bool = True
    """Learn every training task from every transition, not just the task that was played."""
    goal: Literal["peak", "mean"] = "peak"
    """What it is told: the environment's goal for w, or w's sum of the features' own goals."""

    implementation: ClassVar = "sfrl.deep.agents.dqn:Dqn"
    default_hidden_after_torso: ClassVar = (128,)  # where the goal meets the observation
    unrecorded: ClassVar = DeepSettings.unrecorded | {"goal": "mean"}

    def outputs(self, played: int, features: int) -> tuple[int, int]:
        return 1, 1

    def check(self, played: int, from_rewards: bool) -> None:
        if from_rewards:
            raise SfrlError("DQN is told its goal, so it takes only features=given")

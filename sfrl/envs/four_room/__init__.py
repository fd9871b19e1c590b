"""The continuous four-room world of Barreto et al. (2017)."""

from collections.abc import Sequence
from typing import Literal

from sfrl.envs.base import BatchEnv, EnvSettings
from sfrl.envs.four_room.dynamics import FourRoom


class FourRoomSettings(EnvSettings):
    """Four rooms, twelve objects of three classes, and a goal that ends the episode."""

    kind: Literal["four_room"] = "four_room"

    solid_walls: bool = True
    """Undo a move that crosses a wall. If false, as in the paper, only one that ends in it."""

    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        return FourRoom(seeds, solid_walls=self.solid_walls, time_limit=time_limit)

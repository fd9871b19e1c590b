"""The reacher's settings and target layouts."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from sfrl.core.settings import MAX_FEATURES, Count
from sfrl.core.spec import Spec
from sfrl.core.state import Array
from sfrl.core.streams import generator
from sfrl.envs.base import BatchEnv, EnvSettings
from sfrl.envs.reacher.arms import ARMS, FRAMES, reacher_spec
from sfrl.envs.reacher.goals import best_points

STANDARD_TARGETS = (
    *((0.14, 0.0), (-0.14, 0.0), (0.0, 0.14), (0.0, -0.14)),
    *((0.22, 0.0), (-0.22, 0.0), (0.0, 0.22), (0.0, -0.22)),
    *((0.1, 0.1), (0.1, -0.1), (-0.1, 0.1), (-0.1, -0.1)),
)
TRAINING_TARGETS = 4


def tuning_layout(seed: int) -> list[tuple[float, float]]:
    """Twelve random targets like the standard ones, for tuning that never sees those."""
    random = generator(seed, "layout")
    near_axes = np.array([0, 180, 90, 270]) + random.uniform(-25, 25, 4)
    angles = np.radians(np.concatenate([near_axes, random.uniform(0, 360, 8)]))
    radii = random.uniform(np.repeat([0.12, 0.19, 0.12], 4), np.repeat([0.16, 0.22, 0.17], 4))
    return [(float(z.real), float(z.imag)) for z in radii * np.exp(1j * angles)]


class ReacherSettings(EnvSettings):
    kind: Literal["reacher"] = "reacher"
    arm: Literal["control_suite", "gymnasium"] = "control_suite"
    targets: tuple[tuple[float, float], ...] | None = Field(
        default=None, min_length=1, max_length=MAX_FEATURES
    )
    """Positions in metres. By default the paper's twelve, scaled with the arm's reach."""
    distance_scale: float = Field(default=1, gt=0)
    """φ is 1 − this many times each distance."""
    time_limit: Count = 100
    """Steps per training episode."""
    pixels: int | None = Field(default=None, ge=16, le=512)
    """Observe two grey frames with this side, in place of the joints' angles and speeds."""

    def target_positions(self) -> Array:
        """[target, 2]"""
        if self.targets is not None:
            return np.array(self.targets)
        return np.multiply(STANDARD_TARGETS, ARMS[self.arm].reach / ARMS["control_suite"].reach)

    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        from sfrl.envs.reacher.simulation import Reacher

        arm, targets, limit = ARMS[self.arm], self.target_positions(), time_limit or self.time_limit
        return Reacher(arm, targets, seeds, limit, self.pixels, self.distance_scale)

    def _find_spec(self) -> Spec:
        return reacher_spec(len(self.target_positions()), self.pixels)

    def stacked_frames(self) -> int:
        return FRAMES

    def standard_tasks(self, feature_names: Sequence[str]) -> tuple[list[str], list[str]]:
        return list(feature_names[:TRAINING_TARGETS]), list(feature_names[TRAINING_TARGETS:])

    def has_reference(self, weights: Array) -> Array:
        return np.asarray(weights.any(axis=1))

    def goals(self, weights: Array) -> Array:
        """The reachable point [task, 2] where φ·w is highest."""
        targets = self._once("targets", lambda: self.target_positions() @ (1, 1j))
        points = best_points(ARMS[self.arm], targets, weights)
        return np.stack([points.real, points.imag], axis=1)

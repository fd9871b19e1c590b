"""The geometry of the two arms, and the scripted controller that scores are measured against."""

from dataclasses import dataclass, replace
from pathlib import Path

import gymnasium
import numpy as np

from sfrl.core.spaces import flat_bounds
from sfrl.core.spec import Spec
from sfrl.core.state import Array

TORQUES = np.array([(shoulder, elbow) for shoulder in (-1, 0, 1) for elbow in (-1, 0, 1)], float)
"""[action, joint]: action = 3·(shoulder + 1) + (elbow + 1)."""


FRAMES = 2
"""An observation of pixels holds the frame before too, since one alone shows no speed."""


def reacher_spec(targets: int, pixels: int | None = None) -> Spec:
    high = np.array([1, 1, 1, 1, np.inf, np.inf])
    spec = Spec(-high, high, len(TORQUES), tuple(f"target_{i}" for i in range(targets)))
    if pixels is None:
        return spec
    frames = gymnasium.spaces.Box(0, 255, (FRAMES, pixels, pixels), np.uint8)
    low, high = flat_bounds(frames)
    return replace(spec, obs_low=low, obs_high=high, own_observations=frames)


@dataclass(frozen=True)
class Arm:
    mjcf: Path
    substeps: int
    upper: float  # metres from shoulder to elbow
    lower: float  # metres from elbow to fingertip
    elbow_limit: float
    lead: tuple[float, float]  # seconds by which the controller looks ahead, per joint
    deadband: tuple[float, float]  # radians of error that it lets be, per joint

    @property
    def reach(self) -> float:
        return self.upper + self.lower

    def fingertip(self, obs: Array) -> Array:
        """The fingertip [...] as x + iy, from observations [..., 6]."""
        turns = obs[..., :2] + 1j * obs[..., 2:4]
        tip: Array = turns[..., 0] * (self.upper + self.lower * turns[..., 1])
        return tip

    def control(self, angles: Array, speeds: Array, goals: Array) -> Array:
        """Actions [env] that take joints [env, 2] to goals [env], x + iy, by inverse kinematics."""
        cosine = (np.abs(goals) ** 2 - self.upper**2 - self.lower**2) / (
            2 * self.upper * self.lower
        )
        bend = np.minimum(np.arccos(cosine.clip(-1, 1)), self.elbow_limit)
        elbow = np.stack([bend, -bend])  # [solution, env]
        shoulder = np.angle(goals) - np.angle(self.upper + self.lower * np.exp(1j * elbow))
        errors = np.stack([shoulder, elbow], axis=-1) - (angles + speeds * self.lead)
        errors[..., 0] = (errors[..., 0] + np.pi) % (2 * np.pi) - np.pi
        quicker = np.abs(errors).max(-1).argmin(0)
        error = errors[quicker, np.arange(len(goals))]
        torque = np.sign(error) * (np.abs(error) > self.deadband)
        actions: Array = ((torque + 1) @ (3, 1)).astype(np.int64)
        return actions


ARMS = {
    "control_suite": Arm(
        mjcf=Path(__file__).with_name("reacher.xml"),
        substeps=1,
        upper=0.12,
        lower=0.12,
        elbow_limit=np.radians(160),
        lead=(0.024, 0.003),
        deadband=(0.011, 0.022),
    ),
    "gymnasium": Arm(
        mjcf=Path(gymnasium.__file__).parent / "envs/mujoco/assets/reacher.xml",
        substeps=2,
        upper=0.1,
        lower=0.11,
        elbow_limit=3.0,
        lead=(0.045, 0.042),
        deadband=(0.054, 0.046),
    ),
}

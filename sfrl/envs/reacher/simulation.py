"""The two-joint reacher, batched on MuJoCo."""

from collections.abc import Sequence
from functools import cache

import mujoco
import numpy as np
from mujoco.batch import Batch

from sfrl.core import machine
from sfrl.core.state import Array, State
from sfrl.core.streams import generator
from sfrl.envs.base import BatchEnv, Step
from sfrl.envs.reacher.arms import FRAMES, TORQUES, Arm, reacher_spec
from sfrl.envs.reacher.camera import Camera
from sfrl.envs.reacher.goals import best_points

SIMULATIONS_PER_THREAD = 512  # with fewer, waking a thread costs more than it saves


@cache
def _model(arm: Arm) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(arm.mjcf))
    if marker := spec.body("target"):  # Gymnasium's arm comes with one target of its own
        spec.delete(marker)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    return spec.compile()


class Reacher(BatchEnv):
    """Observes (cos q₁, cos q₂, sin q₁, sin q₂, q̇₁, q̇₂), or frames. φ is 1 − scale · distance."""

    def __init__(
        self,
        arm: Arm,
        targets: Array,
        seeds: Sequence[int],
        time_limit: int,
        pixels: int | None,
        distance_scale: float,
    ) -> None:
        self._arm, self._seeds, self._time_limit = arm, seeds, time_limit
        self._distance_scale = distance_scale
        self._targets = targets @ (1, 1j)  # [target] as x + iy
        threads = min(machine.threads(), 1 + len(seeds) // SIMULATIONS_PER_THREAD)
        self._batch = Batch(_model(arm), len(seeds), threads)
        self._rest = self._batch.state.copy()
        self._angles, self._speeds = self._batch.bind("qpos"), self._batch.bind("qvel")
        self._torques = self._batch.bind("ctrl")
        self._episode, self._elapsed = -1, 0
        self.spec = reacher_spec(len(targets), pixels)
        self._camera = Camera(arm, pixels) if pixels else None
        self._frame = np.zeros((len(seeds), (pixels or 0) ** 2), np.uint8)  # the latest

    def reset(self) -> Array:
        self._episode, self._elapsed = self._episode + 1, 0
        draws = [generator(seed, "start", self._episode).random(2) for seed in self._seeds]
        self._batch.state[:] = self._rest
        self._angles[:] = (np.array(draws) - 0.5) * (2 * np.pi, np.pi)
        self._draw()
        return np.tile(self._frame, FRAMES) if self._camera else self._joints()

    def step(self, actions: Array) -> Step:
        self._torques[:] = TORQUES[actions]
        self._batch.step(nstep=self._arm.substeps)
        self._elapsed += 1
        final_obs = joints = self._joints()
        if self._camera:
            before = self._frame
            self._draw()
            final_obs = np.hstack([before, self._frame])
        # MuJoCo's own body positions lag the state by a substep.
        distances = np.abs(self._arm.fingertip(joints)[:, None] - self._targets)
        terminated = np.zeros(len(actions), bool)
        out_of_time = self._elapsed >= self._time_limit
        obs = self.reset() if out_of_time else final_obs.copy()
        features = (1 - self._distance_scale * distances).astype(np.float32)
        return Step(obs, features, terminated, terminated | out_of_time, final_obs)

    def state(self) -> State:
        return {"physics": self._batch.state, "clock": np.array([self._episode, self._elapsed])}

    def restore(self, state: State) -> None:
        self._batch.state[:] = state["physics"]
        self._episode, self._elapsed = state["clock"].tolist()
        self._draw()

    def reference_actions(self, weights: Array) -> Array:
        goals = best_points(self._arm, self._targets, weights)
        return self._arm.control(self._angles, self._speeds, goals)

    def positions(self, obs: Array) -> Array:
        tip = (self._camera or self._arm).fingertip(obs)
        return np.stack([tip.real, tip.imag], axis=-1)

    def render(self, index: int, w: Array) -> Array:
        """The arm is planar, so a drawing from above shows it all and needs no OpenGL."""
        from PIL import Image, ImageDraw

        size, oversampling = 384, 2
        image = Image.new("RGB", (size * oversampling,) * 2, "white")
        draw = ImageDraw.Draw(image)
        scale = image.width / (2.3 * max(self._arm.reach, np.abs(self._targets).max()))

        def pixel(point: complex) -> tuple[float, float]:
            return image.width / 2 + scale * point.real, image.width / 2 - scale * point.imag

        for target, weight in zip(self._targets, w, strict=True):
            colour = "seagreen" if weight > 0 else "firebrick" if weight < 0 else "gainsboro"
            draw.circle(pixel(target), 0.014 * scale, colour)
        elbow = self._arm.upper * np.exp(1j * self._angles[index, 0])
        joints = [pixel(0), pixel(elbow), pixel(self._arm.fingertip(self._joints())[index])]
        draw.line(joints, "steelblue", round(0.014 * scale))
        for joint, colour in zip(joints, ["midnightblue"] * 2 + ["darkorange"], strict=True):
            draw.circle(joint, 0.009 * scale, colour)
        return np.array(image.reduce(oversampling))

    def _draw(self) -> None:
        if self._camera:
            self._frame = self._camera.frames(self._angles)

    def _joints(self) -> Array:
        parts = np.cos(self._angles), np.sin(self._angles), self._speeds
        return np.concatenate(parts, axis=1, dtype=np.float32)

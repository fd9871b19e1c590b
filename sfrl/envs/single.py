"""One copy of a batched environment as an ordinary Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array
from sfrl.envs.base import BatchEnv, EnvSettings
from sfrl.envs.four_room import FourRoomSettings
from sfrl.envs.reacher_settings import ReacherSettings
from sfrl.tasks.lists import parse_task

NO_TIME_LIMIT = 2**62  # Gymnasium's own wrapper keeps the time


class SingleEnv(gymnasium.Env[Array, Any]):
    """The reward is φ·w for one task, and φ is in `info["features"]`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012

    def __init__(self, settings: EnvSettings, task: Any, render_mode: str | None) -> None:
        self._settings, self.render_mode = settings, render_mode
        spec = settings.spec()
        self.w = parse_task(task, spec.feature_names, "task")[1]
        largest = np.finfo(np.float32).max
        low, high = (
            x.clip(-largest, largest).astype(np.float32) for x in (spec.obs_low, spec.obs_high)
        )
        flat = gymnasium.spaces.Box(low, high)
        self.observation_space = spec.observation_space if spec.layout.images else flat
        self.action_space = gymnasium.spaces.Discrete(spec.actions)
        self._batch: BatchEnv

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch = self._settings.build([int(self.np_random.integers(2**62))], NO_TIME_LIMIT)
        return self._shaped(self._batch.reset()[0]), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise SfrlError(f"the action {action!r} is not in {self.action_space}")
        step = self._batch.step(np.array([action]))
        obs, features = self._shaped(step.final_obs[0]), step.features[0]
        return (
            obs,
            float(features @ self.w),
            bool(step.terminated[0]),
            False,
            {"features": features},
        )

    def _shaped(self, obs: Array) -> Array:
        return obs.astype(self.observation_space.dtype).reshape(self.observation_space.shape)

    def render(self) -> Any:
        return self._batch.render(0, self.w) if self.render_mode else None


def reacher(task: Any = "target_0", render_mode: str | None = None, **settings: Any) -> SingleEnv:
    return SingleEnv(ReacherSettings(**settings), task, render_mode)


def four_room(task: Any = "goal", render_mode: str | None = None, **settings: Any) -> SingleEnv:
    return SingleEnv(FourRoomSettings(**settings), task, render_mode)

"""An environment that is known only through a dataset."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from sfrl.core.actions import ActionTable
from sfrl.core.errors import SfrlError
from sfrl.core.settings import MAX_ACTIONS, MAX_FEATURES, Count
from sfrl.core.spec import Spec
from sfrl.envs.base import BatchEnv, EnvSettings


class OfflineSettings(EnvSettings):
    """What is left unset is found from the dataset when the run starts."""

    kind: Literal["offline"] = "offline"
    obs_shape: tuple[Count, ...] | None = None
    actions: int | None = Field(default=None, ge=1, le=MAX_ACTIONS)
    feature_names: tuple[str, ...] | None = Field(default=None, max_length=MAX_FEATURES)

    can_be_played: ClassVar = False

    def build(self, seeds: Sequence[int], time_limit: int | None = None) -> BatchEnv:
        raise SfrlError(
            "env=offline has no simulator to play. Use the policy through sfrl.load, or train on "
            "the dataset with the environment's own experiment."
        )

    def _find_spec(self) -> Spec:
        if not (self.obs_shape and self.actions and self.feature_names):
            raise SfrlError(
                "env=offline learns from a dataset: name it, as in dataset.source=a.npz"
            )
        observations = spaces.Box(-np.inf, np.inf, self.obs_shape)
        return Spec.of_spaces(
            observations, ActionTable(spaces.Discrete(self.actions)), self.feature_names
        )

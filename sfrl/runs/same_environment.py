"""Refusing an environment that is no longer the one that a run was trained in."""

from typing import Any

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.core.spec import Spec
from sfrl.envs.base import EnvSettings
from sfrl.runs.loading import TrainedRuns

ROUNDING = 1e-6
"""How far another machine's arithmetic may move a fingerprint, as a share of its size."""


def require_same_environment(trained: TrainedRuns, spec: Spec) -> None:
    then, now = _recorded(trained, spec) if trained.record.get("spec") else _sizes(trained, spec)
    changes = [
        f"{what} was {x} and is now {now[what]}" for what, x in then.items() if x != now[what]
    ]
    if changes:
        raise SfrlError(
            f"the environment has changed since {trained.folder.path} was trained: "
            f"{'; '.join(changes)}. Restore the environment, or train anew in another run_dir."
        )


def require_same_episodes(trained: TrainedRuns, env: EnvSettings) -> None:
    """For training that goes on from a run's replay. All lambdas of a module have one name."""
    require_same_environment(trained, env.spec())
    if not (recorded := trained.record.get("fingerprint")):
        return
    then, now = np.array(recorded), np.array(env.fingerprint() or ())
    if then.shape != now.shape or (abs(then - now) > ROUNDING * then[:, 1:] + 1e-12).any():
        raise SfrlError(
            f"the environment is not the one that {trained.folder.path} was trained in: with the "
            "same seeds and actions, it gives other observations or features. Pass the factory "
            "as it was, or train anew in another run_dir."
        )


def _recorded(trained: TrainedRuns, spec: Spec) -> list[dict[str, Any]]:
    return [
        {
            "its observation space": own.observation_space,
            "its action space": own.action_space,
            "the choices of each joint": list(own.joints),
            "its list of features": list(own.feature_names),
            # Two Dict spaces are equal in any order, but flatten differently.
            "the order of its observation's parts": _parts(own.to_json()["observations"]),
        }
        for own in map(Spec.from_json, (trained.record["spec"], spec.to_json()))
    ]


def _parts(space: dict[str, Any]) -> list[str]:
    named = [[key, *_parts(member)] for key, member in space.get("dict", ())]
    return [key for keys in (*named, *map(_parts, space.get("tuple", ()))) for key in keys]


def _sizes(trained: TrainedRuns, spec: Spec) -> list[dict[str, Any]]:
    """What the weights' shapes tell, for a run that recorded no spaces."""
    if not trained.config.agent.has_policy:
        return [{}, {}]
    policy, width = trained.policy(0), len(spec.feature_names)
    sizes = {
        "the size of an observation": (policy.obs_size, spec.obs_size),
        "the number of actions": (policy.actions, spec.actions),
        "the number of features": (
            width if policy.learned_features else policy.weights.shape[1],
            width,
        ),
    }
    return [{what: pair[side] for what, pair in sizes.items()} for side in (0, 1)]

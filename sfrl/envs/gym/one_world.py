"""Refusing keyword tasks whose environments differ in more than their rewards and endings."""

import numpy as np

from sfrl.core.errors import SfrlError
from sfrl.envs.gym.adapter import GymnasiumSettings
from sfrl.tasks.lists import Tasks

ONE_WORLD = "tasks may differ only in their rewards and endings"


def require_same_spaces(settings: GymnasiumSettings, tasks: Tasks) -> None:
    specs, names = [settings.for_task(kwargs).spec() for kwargs in tasks.kwargs or ()], tasks.names
    for spec, name in zip(specs, names, strict=True):
        for kind in ("observation_space", "action_space"):
            if (own := getattr(spec, kind)) != (other := getattr(specs[0], kind)):
                raise SfrlError(
                    f"{ONE_WORLD}, but the {kind} is {other} for {names[0]} and {own} for {name}"
                )


def require_one_world(settings: GymnasiumSettings, tasks: Tasks) -> None:
    """Refuse tasks that differ in what is observed: what one teaches would not carry to another."""
    require_same_spaces(settings, tasks)
    envs = list(map(settings.for_task, tasks.kwargs or ()))
    seen = np.array([env.trial_observations() for env in envs], float)  # [task, start, obs]
    shows_task = (np.ptp(seen[:, 0], axis=0) > 0) & (np.ptp(seen - seen[0], axis=1) < 1e-5).all(0)
    if shows_task.any():
        raise SfrlError(
            f"the values {np.flatnonzero(shows_task).tolist()[:9]} of the flat observation show "
            "the task, as a goal's position does, so what is learned of one task would not carry "
            "to another. Leave them out, with FilterObservation or TransformObservation."
        )
    if not np.array_equal(seen[0], envs[0].trial_observations()):
        return  # its seed does not fix its episodes, so they cannot be compared
    starts = np.array([env.trial_observations(steps=0) for env in envs])
    # Most starts must part, since a goal may well move the agent that reaches it.
    parted = ((starts == starts[0]).all(2) & (seen != seen[0]).any(2)).mean(1) > 0.5
    if parted.any():
        raise SfrlError(
            f"{ONE_WORLD}, but the same step from the same start leads elsewhere for "
            f"{tasks.names[parted.argmax()]} than for {tasks.names[0]}. Give the arguments that "
            "change the dynamics one value, in env.kwargs."
        )

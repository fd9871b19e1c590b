"""Several runs' policies in the same evaluation episodes."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from sfrl.core.state import Array
from sfrl.envs.base import BatchEnv
from sfrl.evaluation.controller import PolicyController
from sfrl.evaluation.rollout import Arena, Rollout
from sfrl.policy import Policy


class Team(Protocol):
    """Policies that can all act in one call."""

    @property
    def members(self) -> Sequence[Policy]: ...

    def actor(self, weights: Array, heads: Array | None) -> Callable[[Array, Array], Array]:
        """From observations [run, batch, obs] and task numbers [run, batch] to actions.

        The tasks are `weights` [run, task, feature], played by GPI or by `heads` [run, task].
        """


def play_together(
    arena: Arena, team: Team, controllers: Sequence[PolicyController]
) -> list[Rollout]:
    """What `arena.play` gives for each member's controller."""
    weights, heads = np.stack([x.weights for x in controllers]), [x.heads for x in controllers]
    act = team.actor(weights, None if heads[0] is None else np.array(heads))
    runs, tasks = weights.shape[:2]

    def controller(env: BatchEnv, obs: Array, groups: Array) -> Array:
        run, task = np.divmod(groups, tasks)
        # Rows are in the order of the runs. One with fewer episodes left borrows its neighbours'.
        starts = run.searchsorted(np.arange(runs))
        place = np.arange(len(run)) - starts[run]
        rows = np.minimum(starts[:, None] + np.arange(place.max() + 1), len(run) - 1)
        actions: Array = act(obs[rows], task[rows])[run, place]
        return actions

    total, discounted, starts, paths = arena.play(runs * tasks, controller)
    own = (slice(first, first + tasks) for first in range(0, runs * tasks, tasks))
    return [Rollout(total[x], discounted[x], starts[x], paths[x]) for x in own]

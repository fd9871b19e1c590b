"""The targets of many updates in one pass, while the target network stands still.

A CPU runs one large product faster than many small ones, and the update then has the cache to
itself. Samples and targets are those that each update would have worked out alone.
"""

import numpy as np
import torch

from sfrl.core.streams import Uniforms
from sfrl.deep.learner import Examples, Learner
from sfrl.deep.plan import Plan
from sfrl.deep.replay import Replay


class Lookahead:
    """Prepares `plan.lookahead` updates at a time."""

    def __init__(self, plan: Plan, learner: Learner, replay: Replay, draws: Uniforms) -> None:
        self._plan, self._learner, self._replay, self._draws = plan, learner, replay, draws
        self._first: int | None = None

    def examples(self, update: int) -> Examples:
        """What update number `update`, which is due now, learns from."""
        # Passes start at fixed updates, so that a resumed run rounds as an unbroken one does.
        offset = update % self._plan.agent.target_every % self._plan.lookahead
        if self._first != update - offset:
            self._prepare(update - offset, self._replay.written - offset)
        ready = self._examples[offset]
        if self._too_new[:, offset].any():
            runs = torch.from_numpy(self._too_new[:, offset])
            fresh = self._learner.examples(self._replay.draw(self._draws[update]))
            for early, late in zip(ready, fresh, strict=True):
                early[runs] = late[runs]
        return ready

    def _prepare(self, first: int, written: int) -> None:
        """Replay holds `written` steps at update `first`, and one more at each after it."""
        plan, replay, ahead = self._plan, self._replay, range(self._plan.lookahead)
        rows = torch.stack([replay.draw(self._draws[first + k], written + k) for k in ahead], 1)
        too_new = replay.time_of(rows) + plan.returns.n > written
        together = self._learner.examples(rows.masked_fill(too_new, 0).flatten(1))
        parts = (tensor.split(plan.agent.batch, 1) for tensor in together)
        self._examples = [Examples(*part) for part in zip(*parts, strict=True)]
        self._first, self._too_new = first, np.any(too_new.numpy(), axis=2)  # [run, update]

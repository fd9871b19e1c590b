"""Finding the runs that have diverged, and keeping their last good weights."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array, State, nest, part
from sfrl.deep.run_axis import assign
from sfrl.deep.tensors import fill, to_state
from sfrl.deep.uploads import upload

UPDATES_PER_CHECK = 100


class LastGood:
    """A copy of a policy's tensors, renewed only at fixed updates, never by the clock."""

    def __init__(self, live: Callable[[], dict[str, Tensor]], runs: int) -> None:
        """The `live` tensors are asked for anew each time, since an agent may replace a buffer."""
        self._live = live
        self._good = {name: tensor.clone() for name, tensor in live().items()}
        self.diverged = np.zeros(runs, bool)

    def renew(self) -> None:
        """Keep the sound runs' tensors as they are now."""
        self._take_sound(self._good, self.diverged)

    def tensors(self, diverged: Array) -> dict[str, Tensor]:
        """The live tensors, with the last good ones for the runs that have `diverged` [run]."""
        if not diverged.any():
            return self._live()
        mixed = {name: good.clone() for name, good in self._good.items()}
        self._take_sound(mixed, diverged)
        return mixed

    def policy(self, diverged: Array) -> State:
        return to_state(self.tensors(diverged))

    def state(self, diverged: Array) -> State:
        good = to_state(self._good)
        return nest(policy=self.policy(diverged), last_good=good) | {"diverged": diverged}

    def restore(self, state: State) -> None:
        fill(self._live(), part(state, "policy"))
        fill(self._good, part(state, "last_good"))
        self.diverged = state["diverged"].copy()

    def _take_sound(self, into: dict[str, Tensor], diverged: Array) -> None:
        tensors = self._live()
        sound = upload(torch.from_numpy(~diverged), tensors["weights"].device)
        for name, live in tensors.items():
            assign(into[name], live, sound)

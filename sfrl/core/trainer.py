"""What the training loop asks of an agent in its environment."""

from typing import Protocol

from sfrl.core.state import Array, State

SLICE_SECONDS = 0.1


class Trainer(Protocol):
    """Trains several independent runs in step.

    Results never depend on how the work is sliced, nor on a `state` and `restore` between slices.
    """

    @property
    def diverged(self) -> Array:
        """[run] True where the weights diverged. Such a run learns no more."""

    @property
    def step(self) -> int:
        """Transitions so far, in each run."""

    def advance(self, limit: int) -> None:
        """Work for about `SLICE_SECONDS`, stopping once `step` reaches `limit`."""

    def metrics(self) -> dict[str, Array]:
        """Values [run] by name, for the transitions since the last call."""

    def state(self) -> State:
        """All that is needed to continue. Keys under `policy/` alone rebuild the policy."""

    def restore(self, state: State) -> None:
        """Continue from `state`, which may come from a trainer built for fewer steps."""

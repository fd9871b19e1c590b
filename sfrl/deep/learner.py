"""The one update function, and what it keeps between calls."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from sfrl.core.errors import SfrlError
from sfrl.core.state import Array, State, nest, part
from sfrl.deep.agents.base import Agent
from sfrl.deep.execution import compiled, wrap
from sfrl.deep.optimiser import Adam
from sfrl.deep.replay.samplers import Sampler
from sfrl.deep.settings import Execution
from sfrl.deep.tensors import fill, tensors_of, to_state


class Learner:
    """Lowers an agent's losses on a sampler's batches. No statistic crosses the run axis."""

    def __init__(self, agent: Agent, sampler: Sampler, execution: Execution) -> None:
        self._agent, self._sampler = agent, sampler
        self._runs, self._device = len(agent.weights), agent.weights.device
        # The loss is a mean over heads, and each is to learn as it would alone.
        self._optimiser = Adam(agent, epsilon=1e-8 / agent.network.heads.outputs.heads)
        self._losses = compiled(agent.losses, execution)
        self._wrapped = partial(wrap, self.update, execution, self._device)
        self._update, self._room = self._wrapped(), sampler.replay.room
        self.updates = self._updates_reported = 0
        self.loss_sums: dict[str, Tensor] = {}
        """Each term [run], summed over the updates since the last report."""

    def ahead(self) -> Tensor | None:
        """The next update's draw, if it can do without the step that replay is about to get."""
        return self._sampler.draw_ahead(self.updates, self._agent.returns.n)

    def learn(self, lr: float, progress: float, drawn: Tensor | None = None) -> None:
        settings = self._agent.settings
        if self._room != self._sampler.replay.room:  # a graph would go on reading the old memory
            self._update, self._room = self._wrapped(), self._sampler.replay.room
        drawn = self._sampler.draw(self.updates) if drawn is None else drawn
        self._update(drawn, torch.from_numpy(np.array([lr, progress], np.float32)))
        self.updates += 1
        if settings.target_every > 1 and self.updates % settings.target_every == 0:
            self._agent.move_target(settings.tau)

    def update(self, drawn: Tensor, schedule: Tensor) -> None:
        """`schedule` holds the step size and the progress.

        Shapes are fixed and nothing is read back to the host, so a graph can capture this.
        """
        lr, progress = schedule
        self._agent.progress.copy_(progress)
        terms = self._sampler.weighted(self._losses(self._sampler.batch(drawn)), progress)
        means = {name: self._mean(name, term) for name, term in terms.items()}
        first, *others = means.values()
        sum(others, first).sum().backward()
        self._optimiser.step(lr)
        if self._agent.settings.target_every == 1:
            self._agent.move_target(self._agent.settings.tau)
        for name, mean in means.items():
            if name not in self.loss_sums:
                self.loss_sums[name] = torch.zeros(self._runs, device=self._device)
            self.loss_sums[name].add_(mean.detach())

    def _mean(self, name: str, term: Tensor) -> Tensor:
        if term.shape[:1] != (self._runs,):
            raise SfrlError(
                f"the loss term {name!r} has shape {list(term.shape)}, but must keep the run axis "
                f"first, [{self._runs}, ...]. Return it without taking its mean."
            )
        return term.mean(tuple(range(1, term.ndim))) if term.ndim > 1 else term

    def report(self) -> dict[str, Array]:
        """Each term's mean [run] over the updates since the last call."""
        updates, self._updates_reported = self.updates - self._updates_reported, self.updates
        sums = to_state(self.loss_sums) if updates else {}
        for total in self.loss_sums.values():
            total.zero_()
        return {f"loss/{name}": total / updates for name, total in sums.items()}

    def state(self) -> State:
        return {"updates": np.array([self.updates, self._updates_reported])} | nest(
            target=to_state(tensors_of(self._agent.target)),
            adam=to_state(self._optimiser.tensors()),
            sampler=to_state(self._sampler.state()),
            loss=to_state(self.loss_sums),
        )

    def restore(self, state: State) -> None:
        self.updates, self._updates_reported = state["updates"].tolist()
        fill(tensors_of(self._agent.target), part(state, "target"))
        fill(self._optimiser.tensors(), part(state, "adam"))
        self._sampler.restore({k: torch.tensor(x) for k, x in part(state, "sampler").items()})
        for name in part(state, "loss").keys() - self.loss_sums.keys():
            self.loss_sums[name] = torch.zeros(self._runs, device=self._device)
        fill(self.loss_sums, part(state, "loss"))

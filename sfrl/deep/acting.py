"""How a trained agent values its actions, for one run's policy and for a team of runs alike."""

from torch import Tensor

from sfrl.core.gpi import q_values
from sfrl.deep.agents.base import Agent


def gpi_values(agent: Agent, q: Tensor, own: Tensor | None) -> Tensor:
    """How good each action is [run, batch, action], from Q [run, batch, policy, action].

    `own` [run, batch or 1, 1] is the head that stands in for all the others, or −1 for none.
    """
    if own is not None and _is_by_head(agent, q):
        head = own.unsqueeze(3)
        q = q.where(head < 0, q.take_along_dim(head.clamp(min=0), 2))
    return agent.gpi(q)


def head_values(agent: Agent, obs: Tensor, w: Tensor, q: Tensor, head: Tensor) -> Tensor:
    """Q [run, batch, action] of each `head` [run, batch, 1], even if it is not on offer to GPI.

    `q` is what `agent.values` gave for `obs` [run, batch, obs] and w [run, batch, feature].
    """
    if not _is_by_head(agent, q):
        q = q_values(agent.psi(obs), w)
    return q.take_along_dim(head.unsqueeze(3), 2).squeeze(2)


def _is_by_head(agent: Agent, q: Tensor) -> bool:
    """USFA, or a subclass, may offer other policies than those of its `weights`."""
    return q.shape[2] == agent.weights.shape[1]

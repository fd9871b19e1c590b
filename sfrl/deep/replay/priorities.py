"""Prioritised replay, on the training device."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.samplers import Sampler
from sfrl.deep.replay.storage import Replay
from sfrl.deep.uploads import upload

FAN_OUT = 32
FLOOR = 0.1
"""The least priority, as a share of the batch's mean, so that every transition comes round."""


class PrioritisedSampler(Sampler):
    """Draws in proportion to |TD error|^`exponent`, from a tree of sums for each run.

    That biases ψ wherever outcomes are random. Weights in the loss undo the bias, wholly at
    the schedule's end. They come in late, since they also undo the stress on rare rewards.
    """

    def __init__(self, replay: Replay, seeds: Sequence[int], size: int, exponent: float) -> None:
        super().__init__(replay, seeds, size)
        self._exponent = exponent
        self._levels: list[Tensor] = []  # from the leaves up, each [run, node, FAN_OUT]
        nodes = replay.length * replay.envs
        while not self._levels or nodes > 1:
            nodes = math.ceil(nodes / FAN_OUT)
            self._levels.append(torch.zeros(replay.runs, nodes, FAN_OUT, device=replay.device))
        self._newcomers = torch.ones(replay.runs, 1, device=replay.device)
        self._runs = torch.arange(replay.runs, device=replay.device).unsqueeze(1)
        self._known = 0  # the steps that replay had been given when priorities were last set

    def draw(self, update: int) -> Tensor:
        replay = self.replay
        new = torch.arange(self._known * replay.envs, replay.written * replay.envs)
        for leaves in (new[-replay.length * replay.envs :]).split(2**16) if len(new) else ():
            leaves = upload(leaves % (replay.length * replay.envs), replay.device)
            leaves = leaves.expand(replay.runs, -1)
            self._set(leaves, self._newcomers.expand_as(leaves))
        self._known = replay.written
        return torch.from_numpy(self.uniforms[update]).float()

    def batch(self, drawn: Tensor) -> Batch:
        node = torch.zeros_like(drawn, dtype=torch.int64)
        for level in reversed(self._levels):
            children = self._children(level, node)
            ends = children.cumsum(2)
            point = drawn.clamp(1e-6, 1 - 1e-6).unsqueeze(2) * ends[..., -1:]
            child = torch.searchsorted(ends, point).clamp(max=FAN_OUT - 1)
            priority = children.gather(2, child)
            drawn = ((ends.gather(2, child) - point) / priority).squeeze(2)
            node = node * FAN_OUT + child.squeeze(2)
        self._leaves, self._priorities = node, priority.squeeze(2)
        return Batch(self.replay, self.replay.row_of(node, self._runs))

    def weighted(self, terms: dict[str, Tensor], progress: Tensor) -> dict[str, Tensor]:
        errors = terms["td"].detach().flatten(2).mean(2).nan_to_num(1, 1)
        priorities = (errors + 1e-12) ** (self._exponent / 2)
        self._set(self._leaves, priorities.maximum(FLOOR * priorities.mean(1, keepdim=True)))
        self._newcomers.copy_(priorities.amax(1, keepdim=True))
        weights = self._priorities ** -(progress**4)
        weights = weights / weights.mean(1, keepdim=True)
        return {
            name: term * weights.view(*weights.shape, *[1] * (term.ndim - 2))
            if term.shape[:2] == weights.shape
            else term
            for name, term in terms.items()
        }

    def _children(self, level: Tensor, node: Tensor) -> Tensor:
        """[run, batch, FAN_OUT] below `node` [run, batch]."""
        rows = (node + self._runs * level.shape[1]).view(-1)
        return level.view(-1, FAN_OUT).index_select(0, rows).view(*node.shape, FAN_OUT)

    def _set(self, node: Tensor, values: Tensor) -> None:
        for level in self._levels:
            level.flatten(1).scatter_reduce_(1, node, values, "amax", include_self=False)
            node = node // FAN_OUT
            values = self._children(level, node).sum(2)

    def state(self) -> dict[str, Tensor]:
        leaves = self._levels[0].flatten(1)[:, : self.replay.filled * self.replay.envs]
        return {"leaves": leaves, "newcomers": self._newcomers, "known": torch.tensor(self._known)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._known, values = int(state["known"]), state["leaves"]
        self._newcomers.copy_(state["newcomers"])
        for level in self._levels:
            level.zero_().flatten(1)[:, : values.shape[1]] = values.to(level.device)
            values = level.sum(2)

"""SFOLS: SFDQN that chooses its own source tasks."""

import numpy as np
import torch
from torch import Tensor

from sfrl.core.state import Array
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.agents.sfdqn import Sfdqn
from sfrl.deep.replay.storage import Replay
from sfrl.deep.settings import SfolsSettings
from sfrl.tasks.corners import needed_policies, next_tasks, possible_gain

MAX_STARTS = 256
NOISE = 0.01
"""The errors of ψ alone move the corners enough to show a gain of this share."""
TIE = 1e-6
"""Heads tie at a corner. The first of them is copied, so that rounding does not choose."""


class Sfols(Sfdqn):
    """Shapes are fixed, so it always has `max_heads` heads. A spare one repeats a listed task."""

    settings: SfolsSettings
    in_use: Tensor  # [run, head]
    mixtures: Tensor  # [run, head, listed task] each head's task, as a mixture of the listed ones
    tried: Tensor  # [run, round, head, listed task] all that have had a head
    gain_left: Tensor  # [run] the last review's highest bound, as a share of the values' range

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        runs, heads, self._listed = *self.weights.shape[:2], blueprint.tasks
        self._spare = torch.eye(self._listed)[torch.arange(heads) % self._listed]
        self.register_buffer("in_use", (torch.arange(heads) < self._listed).repeat(runs, 1))
        self.register_buffer("mixtures", self._spare.repeat(runs, 1, 1))
        self.register_buffer("tried", self._spare.repeat(runs, self.settings.rounds, 1, 1))
        self.register_buffer("gain_left", torch.ones(runs))
        self._offered: list[int] = []

    def psi(self, obs: Tensor) -> Tensor:
        psi = super().psi(obs)
        return torch.stack([psi[:, :, x] for x in self._offered], 2) if self._offered else psi

    def set_tasks(self, weights: Tensor, replay: Replay) -> None:
        self.weights[:] = self.mixtures @ weights

    @torch.no_grad()
    def review(self, replay: Replay, number: int) -> None:
        """Drop the heads that are best nowhere, and give free ones the most promising corners."""
        values, is_last = self._start_values(replay), number == self.settings.rounds - 1
        self.tried[:, number] = self.mixtures
        for run in np.flatnonzero(np.isfinite(values).all((1, 2))).tolist():
            heads = np.flatnonzero(self.in_use[run].cpu().numpy())
            spread = np.ptp(values[run, heads], axis=0).max()
            tolerance = self.settings.tolerance * spread
            kept = heads[needed_policies(values[run, heads], self._listed, tolerance)]
            tried = np.unique(self.tried[run].flatten(0, 1).double().cpu().numpy(), axis=0)
            corners = next_tasks(values[run, kept], tried, len(self._spare), tolerance)
            best_gain = sum(
                possible_gain(corner, values[run, kept], tried) for corner in corners[:1]
            )
            self.gain_left[run] = best_gain / (spread or 1)
            free = np.setdiff1d(np.arange(len(self._spare)), kept).tolist()
            new = dict(zip(free, () if is_last else corners, strict=False))
            for head in free:
                mixture = new.get(head, self._spare[head].numpy())
                self.in_use[run, head] = head in new
                self.mixtures[run, head] = torch.tensor(mixture).to(self.mixtures)
                worth = values[run, kept] @ mixture
                best = int(kept[np.argmax(worth >= worth.max() - TIE * spread)])
                for network in (self.network, self.target):
                    network.heads.copy_head(run, best, head)
        self.set_tasks(self.weights[:, : self._listed].clone(), replay)

    def for_one_run(self) -> None:
        self._offered = self.in_use[0].nonzero()[:, 0].tolist()
        self.weights = self.weights[:, self.in_use[0]]

    def notes(self, run: int) -> list[str]:
        heads, gain = int(self.in_use[run].sum()), float(self.gain_left[run])
        if gain <= NOISE:
            return [f"No gain is left at any corner, with {heads} heads."]
        more = "agent.max_heads" if heads == len(self._spare) else "steps or agent.rounds"
        share = f"{gain:.1%} of the values' range"
        advice = f"Try a new run with more {more}."
        return [f"With {heads} heads, a corner may still gain up to {share}. {advice}"]

    def _start_values(self, replay: Replay) -> Array:
        """[run, head, listed task] each head's value from the latest episodes' first states."""
        psi = self.psi(torch.stack([latest_starts(replay, run) for run in range(replay.runs)]))
        expected = self.actions.at(psi, self.target_actions(psi)).mean(1)
        values: Array = (expected @ self.weights[:, : self._listed].mT).double().cpu().numpy()
        return values


def latest_starts(replay: Replay, run: int) -> Tensor:
    """[MAX_STARTS, obs] the first states of one run's latest episodes, repeated if they are few."""
    oldest = replay.written % replay.filled
    starts = ~replay.stored("follows")[:, run].roll(-oldest, 0)
    if replay.written > replay.length and starts[1:].any():
        starts[0] = False  # the oldest step follows none only because replay has lost that one
    time, env = starts.nonzero()[-MAX_STARTS:].unbind(1)
    rows = replay.stored_rows()[run, (time + oldest) % replay.filled * replay.envs + env]
    latest = replay.fetch("obs", rows)
    return latest[torch.arange(MAX_STARTS, device=latest.device) % len(latest)]

"""Features φ̃(s, a, s′) learned from scalar rewards."""

import numpy as np
import torch
from torch import Tensor

from sfrl.core.samples import evenly
from sfrl.core.slope import slope_toward_peak
from sfrl.core.state import Array
from sfrl.deep.actions import actions_of
from sfrl.deep.agents.base import Blueprint
from sfrl.deep.features.basis import Places, find_places, find_projection
from sfrl.deep.features.given import Features
from sfrl.deep.features.rewards import fit_rewards
from sfrl.deep.features.settings import LearnedFeatures
from sfrl.deep.features.thumbnails import Thumbnails
from sfrl.deep.networks.layers import StackedLinear, StackedMlp
from sfrl.deep.networks.torsos import Scaled
from sfrl.deep.replay.batch import Batch
from sfrl.deep.replay.storage import Replay, Transitions
from sfrl.deep.settings import Execution


class FeatureLearner(Features):
    """A network predicts every training task's reward, and φ̃ is a basis over those predictions.

    They span only the training tasks' mixtures. The basis adds other functions of the same
    quantities, as a new task's reward tends to be. `sfrl.deep.features.basis` finds it.
    """

    learns_phi = True
    settings: LearnedFeatures
    components: Tensor  # [run, task, code]
    sight: Tensor  # [run, obs, view]
    centres: Tensor  # [run, centre, code + view]
    projection: Tensor  # [run, code + centre + 1, width]
    prior: Tensor  # [run, width, width] as `fit_weights` takes it

    def __init__(self, settings: LearnedFeatures, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        self._seeds, spec = blueprint.seeds, blueprint.spec
        tasks = settings.learned_from or blueprint.tasks
        self.ridge, self._actions = settings.ridge, actions_of(spec)
        runs, generators = len(self._seeds), blueprint.generators("encoder")
        self._thumbnails = Thumbnails(blueprint.settings.layout(spec))
        self._obs_size, inputs = spec.obs_size, self._thumbnails.width
        self.coding = Scaled(runs, inputs)
        self.hidden = StackedMlp([2 * inputs + spec.actions, *settings.hidden], generators)
        self.output = StackedLinear(self.hidden.width, tasks, generators)
        code, view = min(tasks, settings.width - 1), min(inputs, settings.view)
        centres = settings.width - 1 - code if settings.centres is None else settings.centres
        self.register_buffer("components", torch.zeros(runs, tasks, code))
        self.register_buffer("sight", torch.zeros(runs, inputs, view))
        self.register_buffer("centres", torch.zeros(runs, centres, code + view))
        self.register_buffer("projection", torch.zeros(runs, code + centres + 1, settings.width))
        self.register_buffer("prior", torch.zeros(runs, settings.width, settings.width))

    def forward(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """φ̃ [run, batch, width] of observations [run, batch, obs] and actions [run, batch]."""
        columns = torch.cat(self._code_and_distances(obs, action, next_obs), 2)
        return torch.baddbmm(self.projection[:, -1:], columns, self.projection[:, :-1])

    def place(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """[run, batch, code + view] the points whose distances φ̃ is made of."""
        code = self._rewards(obs, action, next_obs) @ self.components
        return torch.cat([code, self._observed(next_obs) @ self.sight], 2)

    def seen(self, step: Transitions, tasks: Array) -> Transitions:
        """The environment's φ stops here, and `label` fills in φ̃."""
        blank = np.zeros((*step["task"].shape, self.settings.width), np.float32)
        return super().seen(step, tasks) | {"features": blank}

    def label(self, replay: Replay) -> None:
        self._label(Batch(replay, replay.rows_at(replay.written - 1)))

    @torch.no_grad()
    def fit(self, replay: Replay, execution: Execution) -> None:
        """The network goes on from its last fit."""
        sample = self._sample(replay)
        self.coding.mean[:], scale = self._thumbnails.mean_and_scale(sample.next_obs)
        self.coding.gain[:] = 1 / scale
        fit_rewards(self, self._rewards_of, self.settings, self._seeds, replay, execution)
        self._fit_basis(sample)
        for block in replay.stored_rows().split(sample.rows.shape[1], 1):
            self._label(Batch(replay, block))

    @torch.no_grad()
    def weights(self, replay: Replay, tasks: Array) -> Tensor:
        weights = super().weights(replay, tasks)
        if not self.settings.slope or not replay.filled:
            return weights
        sample = self._sample(replay)
        places = self.place(sample.obs, sample.action, sample.next_obs)
        columns = weights, *replay.contents("task", "reward"), sample.features, places
        slopes = np.array(
            [
                [slope_toward_peak(w, reward[task == i], *seen) for i, w in enumerate(own)]
                for own, task, reward, *seen in zip(*map(_on_host, columns), strict=True)
            ]
        )
        return weights + self.settings.slope * torch.from_numpy(slopes).to(weights)

    def prior_of(self, run: int) -> Array:
        prior: Array = self.prior[run].cpu().numpy()
        return prior

    def _sample(self, replay: Replay) -> Batch:
        rows, size = replay.stored_rows(), self.settings.sample_size(self._obs_size)
        return Batch(replay, rows[:, torch.from_numpy(evenly(rows.shape[1], size)).to(rows)])

    def _fit_basis(self, sample: Batch) -> None:
        obs_size, norms = self.coding.width, next(self.parameters()).norm(dim=2)
        relevance = norms[:, :obs_size].hypot(norms[:, -obs_size:])
        observed = map(self._observed, (sample.obs, sample.next_obs))
        found = self._rewards_of(sample), *observed, relevance
        buffers = self.components, self.sight, self.centres
        for run, arrays in enumerate(zip(*map(_on_host, found), strict=True)):
            places = find_places(Places(*(_on_host(x[run]) for x in buffers)), *arrays)
            for buffer, values in zip(buffers, places, strict=True):
                buffer[run] = torch.from_numpy(values).to(buffer)
        columns = self._code_and_distances(sample.obs, sample.action, sample.next_obs)
        for run, arrays in enumerate(zip(*map(_on_host, (*columns, sample.features)), strict=True)):
            projected = find_projection(*arrays)
            for buffer, values in zip((self.projection, self.prior), projected, strict=True):
                buffer[run] = torch.from_numpy(values).to(buffer)

    @torch.no_grad()
    def _label(self, batch: Batch) -> None:
        features = self(batch.obs, batch.action, batch.next_obs).flatten(0, 1)
        batch.replay.rows["features"].index_copy_(0, batch.rows.flatten(), features)

    def _code_and_distances(
        self, obs: Tensor, action: Tensor, next_obs: Tensor
    ) -> tuple[Tensor, Tensor]:
        place = self.place(obs, action, next_obs)
        code = place[..., : self.components.shape[2]]
        sizes = place.square().sum(2, keepdim=True) + self.centres.square().sum(2).unsqueeze(1)
        squares = torch.baddbmm(sizes, place, self.centres.mT, alpha=-2).clamp(min=0)
        return code, (squares + self.settings.smoothing**2).sqrt()

    def _rewards_of(self, batch: Batch) -> Tensor:
        return self._rewards(batch.obs, batch.action, batch.next_obs)

    def _rewards(self, obs: Tensor, action: Tensor, next_obs: Tensor) -> Tensor:
        """[run, batch, task] in standard deviations."""
        one_hot = self._actions.one_hot(action)
        inputs = torch.cat([self._observed(obs), one_hot, self._observed(next_obs)], 2)
        rewards: Tensor = self.output(self.hidden(inputs))
        return rewards

    def _observed(self, obs: Tensor) -> Tensor:
        standardised: Tensor = self.coding(self._thumbnails(obs))
        return standardised


def _on_host(values: Tensor) -> Array:
    """A fit that diverged is left for the trainer's own check to find."""
    array: Array = values.nan_to_num(0, 0, 0).cpu().double().numpy()
    return array

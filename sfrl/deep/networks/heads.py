"""The last layer of a ψ-network."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sfrl.deep.actions import WholeActions
from sfrl.deep.networks.layers import Generators, StackedLinear, affine
from sfrl.deep.run_axis import assign

MOST_SHRINKAGE = 0.8
"""A smaller scale means larger weights and errors, so it is approached step by step."""


class Outputs(NamedTuple):
    """A DQN's network has one head and one feature, the reward."""

    heads: int
    actions: int
    features: int


class PsiHeads(nn.Module):
    """ψ = offset + scale · linear(x), so ψ is in φ's true units and the weights stay near 1."""

    # Repeated for every output: a short last axis would keep a CPU from vectorising.
    offset: Tensor  # [run, 1, head, action, feature]
    scale: Tensor
    basis: Tensor | None  # [run, term, choice]

    def __init__(
        self,
        inputs: int,
        outputs: Outputs,
        generators: Generators,
        nets: int,
        scaled: bool,
        dueling: bool,
        actions: WholeActions,
    ) -> None:
        super().__init__()
        self.outputs, self.nets, self.scaled, self.actions = outputs, nets, scaled, actions
        self.linear = StackedLinear(inputs, math.prod(outputs) // nets, generators, nets)
        self.common: StackedLinear | None = None
        """A part that all actions share, so that what one learns of a state helps the others."""
        if dueling:
            size = outputs.heads * outputs.features // nets
            self.common = StackedLinear(inputs, size, generators, nets)
        self.register_buffer("offset", torch.zeros(len(generators), 1, *outputs))
        self.register_buffer("scale", torch.ones(len(generators), 1, *outputs))
        basis = actions.basis
        self.register_buffer(
            "basis", None if basis is None else basis.repeat(len(generators), 1, 1)
        )

    def forward(self, x: Tensor, action: Tensor | None = None) -> Tensor:
        """ψ [run, batch, head, action, feature] of x [copy, batch, inputs].

        Given `action` [run, batch, ...], only that action's ψ [run, batch, head, feature].
        """
        layers = [self.linear, self.common] if self.common else [self.linear]
        weights, biases = [x.weight for x in layers], [x.bias for x in layers]
        if self.basis is None:  # adding the weights costs less than a second product
            y = affine(x, self._per_action(*weights), self._per_action(*biases))
        else:  # polynomials cost by the row, and a batch seldom has as many as the weights
            y = affine(x, torch.cat(tuple(weights), 2), torch.cat(tuple(biases), 2))
            y = self._per_action(*y.split_with_sizes([bias.shape[2] for bias in biases], 2))
        y = self._by_head(y)
        if action is None:
            return torch.addcmul(self.offset, y, self.scale) if self.scaled else y
        y = self.actions.at(y, action.unsqueeze(2))
        return torch.addcmul(self.offset[:, :, :, 0], y, self.unit) if self.scaled else y

    def _per_action(self, own: Tensor, common: Tensor | None = None) -> Tensor:
        """Each action's entries [copy, rows, outputs], from those of `linear` and `common`.

        It is linear, so it serves for weights, biases and outputs alike.
        """
        gain, (_, actions, features) = self.actions.gain, self.outputs
        if self.basis is not None:
            terms = own.reshape(-1, self.basis.shape[1], features)
            own = torch.einsum("jtf,tc->jcf", terms, gain * self.basis[0]).reshape(own.shape)
        elif gain != 1:
            own = gain * own
        if common is None:
            return own
        parts = own.unflatten(2, (-1, actions, features))
        total: Tensor = parts + common.unflatten(2, (-1, 1, features))
        return total.flatten(2)

    def _parameters_for(self, shift: Tensor) -> Tensor:
        """The inverse of `_per_action`, for a `shift` [copy, 1, outputs] that all actions share."""
        if self.basis is None:
            return shift / self.actions.gain
        entries = shift.view(-1, self.basis.shape[1], self.outputs.features)
        terms = torch.zeros_like(entries)
        terms[:, 0] = entries[:, 0] / (self.actions.gain * self.basis[0, 0, 0])
        return terms.view_as(shift)

    def _by_head(self, y: Tensor) -> Tensor:
        """From [copy, batch, outputs] to [run, batch, head, action, feature]."""
        heads, _, features = self.outputs
        runs, batch = len(self.offset), y.shape[1]
        if self.nets == 1:
            return y.view(runs, batch, heads, -1, features)
        return y.view(runs, heads, batch, -1, features).transpose(1, 2)

    @property
    def unit(self) -> Tensor:
        """The scale of each of ψ's values, [run, 1, head, feature]."""
        return self.scale[:, :, :, 0]

    def squared_error(self, psi: Tensor, target: Tensor) -> Tensor:
        """In scaled units, so that every feature counts alike. All are [run, batch, head, ...]."""
        if self.scaled:
            psi, target = psi / self.unit, target / self.unit
        return nn.functional.mse_loss(psi, target, reduction="none")

    def copy_head(self, run: int, source: int, head: int) -> None:
        """Make one head of a shared network the same as another."""
        for tensor in self.parameters():
            by_head = tensor[run].unflatten(1, (self.outputs.heads, -1))
            by_head[:, head] = by_head[:, source].clone()

    def rescale(self, offset: Tensor, scale: Tensor, runs: Tensor, keep_outputs: bool) -> None:
        """Give `runs` [run], a mask, a new offset and scale [run, feature]."""
        offset, scale = (x[:, None, None, None].expand_as(self.scale) for x in (offset, scale))
        if keep_outputs:
            scale = scale.maximum(MOST_SHRINKAGE * self.scale)
            weight, bias = self.linear.weight, self.linear.bias
            ratio = (self.scale / scale).reshape(bias.shape)
            shift = ((self.offset - offset) / scale).reshape(bias.shape)
            assign(weight, weight * ratio, runs)
            assign(bias, bias * ratio + self._parameters_for(shift), runs)
            for tensor in self.common.parameters() if self.common else ():
                ratio = (self.scale / scale)[:, :, :, 0].reshape(len(tensor), 1, -1)
                assign(tensor, tensor * ratio, runs)
        assign(self.offset, offset, runs)
        assign(self.scale, scale, runs)

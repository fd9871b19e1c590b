"""The run axis for an ordinary module."""

from collections.abc import Callable
from traceback import walk_tb

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from sfrl.core.errors import SfrlError
from sfrl.deep.networks.layers import Generators
from sfrl.deep.tensors import tensors_of


class PerRun(nn.Module):
    """`nets` copies of `make()` per run, from [copy, batch, ...] to [copy, batch, ...].

    The module is in training mode at most while gradients are recorded, so dropout and batch
    statistics touch the loss, and never acting or targets.
    """

    def __init__(
        self, make: Callable[[], nn.Module], generators: Generators, nets: int = 1
    ) -> None:
        super().__init__()

        def seeded(seed: int) -> nn.Module:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                return make()

        # What a module keeps outside its parameters and buffers is the same in every run.
        self.module = seeded(0)
        seeds = [seed for random in generators for seed in random.integers(2**62, size=nets)]
        copies = [tensors_of(seeded(int(seed))) for seed in seeds]
        for name, tensor in (*self.module.named_parameters(), *self.module.named_buffers()):
            tensor.data = torch.stack([copy[name] for copy in copies])

    def forward(self, x: Tensor) -> Tensor:
        learning = self.training and torch.is_grad_enabled()
        if self.module.training != learning:
            self.module.train(learning)
        tensors = self._tensors()
        if len(x) == 1:
            return self._one({name: tensor[0] for name, tensor in tensors.items()}, x[0])[None]
        try:
            # With the same noise for all, a run is the same alone or beside others.
            output: Tensor = vmap(self._one, randomness="same")(tensors, x)
        except (RuntimeError, NotImplementedError) as error:
            self._one({name: tensor[0] for name, tensor in tensors.items()}, x[0])  # its own fault?
            raise SfrlError(
                f"{self._layer_of(error)} cannot run for several seeds or networks at once. "
                "Replace it, or train one seed per process, as in `-m seed=0,1,2`, with "
                f"agent.shared=true. torch says: {str(error).splitlines()[0]}"
            ) from error
        return output

    def _tensors(self) -> dict[str, Tensor]:
        """Once for each layer that holds them, however often that layer is used."""
        tensors: dict[str, Tensor] = {}
        for prefix, layer in self.module.named_modules():
            for named in (layer.named_parameters, layer.named_buffers):
                tensors.update(named(prefix, recurse=False, remove_duplicate=False))
        return tensors

    def _one(self, tensors: dict[str, Tensor], x: Tensor) -> Tensor:
        after = dict(tensors)
        output: Tensor = functional_call(self.module, after, (x,), tie_weights=False)
        for name, tensor in tensors.items():
            if after[name] is not tensor:  # a buffer that the module replaced
                tensor.copy_(after[name].detach())
        return output

    def _layer_of(self, error: Exception) -> str:
        """The innermost of the module's layers that the error passed through."""
        names = {id(layer): name for name, layer in self.module.named_modules()}
        owners = (frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__))
        layer = [self.module, *(owner for owner in owners if id(owner) in names)][-1]
        whole = type(self.module).__name__
        if layer is self.module:
            return f"the forward pass of {whole}"
        return f"the layer {names[id(layer)]} ({type(layer).__name__}) of {whole}"

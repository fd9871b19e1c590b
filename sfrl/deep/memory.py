"""How much memory a deep run will take, estimated before anything is allocated."""

import math
from itertools import pairwise

import torch

from sfrl.core import machine
from sfrl.deep.devices import free_gpu_memory
from sfrl.deep.networks.convolutions import map_sizes
from sfrl.deep.networks.torsos import one_hot_columns
from sfrl.deep.plan import Plan
from sfrl.deep.replay.frames import frames_memory


class Footprint:
    """Sizes are in bytes, and counts of float32 are called values. A user's torso is left out."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._agent, self._tasks = plan, plan.agent, len(plan.tasks)
        self._nets, self._runs = plan.agent.networks(self._tasks), len(plan.seeds)
        self._stored = plan.replay_length * plan.agent.envs
        self._pixels = plan.layout.size - plan.layout.vector_size
        self._row = sum(dtype.itemsize * math.prod(shape) for dtype, shape in plan.columns.values())

    def require(self, device: torch.device) -> None:
        on_host, remedy = self.total(), self._remedy()
        if device.type != "cpu":
            machine.require_memory(on_host, free_gpu_memory(device), "GPU", remedy)
            on_host = self._checkpoint()
        machine.require_memory(on_host, machine.free_memory(), "main", remedy)

    def total(self) -> int:
        """Replay, weights and the update's largest tensors."""
        plan, agent, tasks, nets = self._plan, self._agent, self._tasks, self._nets
        per_sample = 2 * nets * sum(self._layers()) + agent.update_size(tasks, plan.spec)
        per_sample += 2 * self._pixels + 3 * nets * sum(map(sum, self._maps()))
        update = (agent.batch * (plan.returns.n + 2) + agent.envs) * per_sample
        simulators = 256 * agent.envs
        fitted = min(max(plan.fit_steps), self._stored)
        fit = fitted * (self._row + 4 * plan.features.fit_size(tasks))
        pool = 2 * agent.pool_size(tasks) * plan.width  # live and last good
        priorities = self._stored * 33 // 32 if agent.priority else 0
        evaluated = self._weight_values() // 2  # a team, its members, and their source
        values = update + simulators + pool + priorities + evaluated
        return self._checkpoint() + self._runs * (fit + 4 * values)

    def psi_values(self) -> int:
        """Those that a forward pass holds for one observation."""
        return self._nets * sum(self._layers()) + self._pixels

    def _checkpoint(self) -> int:
        """Replay and weights, which a checkpoint copies from a GPU to the host."""
        return self._runs * (self._stored * self._row + 4 * self._weight_values()) + self._frames()

    def _frames(self) -> int:
        plan, copies = self._plan, self._runs * self._agent.envs
        return frames_memory(plan.layout, plan.env.stacked_frames(), plan.replay_length, copies)

    def _weight_values(self) -> int:
        """Online, last good, target, gradient and Adam's two."""
        layers = sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(self._layers()))
        return 6 * self._nets * layers

    def _layers(self) -> list[int]:
        """The widths of one of the agent's networks."""
        plan, agent = self._plan, self._agent
        outputs = math.prod(agent.outputs(self._tasks, plan.width)) * plan.spec.actions
        vector = agent.vector_spec(plan.spec)
        inputs = vector.obs_size * (agent.bins or 1) + sum(sizes[-1] for sizes in self._maps())
        inputs += len(one_hot_columns(vector)) if agent.uses_one_hot else 0
        return [inputs, *agent.widths, outputs // self._nets]

    def _maps(self) -> list[list[int]]:
        """For each image, the values that each convolution gives."""
        channels = self._agent.channels(self._plan.spec)
        return [map_sizes(image, channels) for image in self._plan.layout.images if channels]

    def _remedy(self) -> str:
        """What to lower, if the total is too much."""
        if 2 * self._frames() < self.total():
            return "runs, steps, agent.capacity, agent.batch or the network's size"
        shapes = " and ".join("×".join(map(str, x.shape)) for x in self._plan.layout.images)
        return (
            f"agent.capacity: replay would hold {self._stored:,} transitions of {shapes} images, "
            f"and 1 GB holds {int(1e9 * self._stored / self._frames()):,}. Or lower runs, or "
            "shrink the images with ResizeObservation or GrayscaleObservation in env.wrappers"
        )

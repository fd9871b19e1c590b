"""Replay for observations that hold images."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from sfrl.core.errors import SfrlError
from sfrl.core.images import Image, Layout
from sfrl.core.state import FRAMES, Array, State
from sfrl.deep.replay.pool import FramePool
from sfrl.deep.replay.storage import Column, Replay, Transitions

OBSERVATIONS = ("obs", "next_obs")
SPARE = 1.125
"""Room for the episodes' last frames, if episodes take eight steps or more."""
BYTES_PER_SLOT = 200  # of a pool's own lists


def expected_frames(image: Image, stack: int, length: int, copies: int) -> int:
    """For `length` steps, where a step adds one frame to a `stack`, or else a whole image."""
    is_stack = image.frames == stack or len(image.shape) == 4
    return copies * (int(SPARE * length) * (1 if is_stack else image.frames) + 2 * image.frames)


def frames_memory(layout: Layout, stack: int, length: int, copies: int) -> int:
    """An estimate in bytes of what a `FrameReplay` holds beside its ordinary columns."""
    return sum(
        expected_frames(image, stack, length, copies)
        * (image.frame_size * image.dtype.itemsize + BYTES_PER_SLOT)
        + 16 * length * copies * image.frames
        for image in layout.images
    )


class FrameReplay(Replay):
    """The columns `obs` and `next_obs` hold only the vector part of an observation.

    Image i is in a pool of frames, and the column `slots_i` [..., (obs, next_obs), frame] says
    where. `fetch` and `contents` put whole observations together.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        length: int,
        runs: int,
        envs: int,
        device: torch.device,
        layout: Layout,
        stack: int,
    ) -> None:
        self._layout, images = layout, layout.images
        slots = {f"slots_{i}": Column(torch.int32, (2, x.frames)) for i, x in enumerate(images)}
        super().__init__({**columns, **slots}, length, runs, envs, device)
        self._pools = {
            name: FramePool(image, expected_frames(image, stack, length, runs * envs), device)
            for name, image in zip(slots, images, strict=True)
        }
        # The slots again, so that evicting a step reads nothing from the device.
        self._held = {name: np.zeros(self.columns[name].shape, np.int32) for name in slots}

    @property
    def room(self) -> int:
        return sum(len(pool.values) for pool in self._pools.values())

    def add(self, step: Transitions) -> None:
        time = self.written % self.length
        news: dict[str, Array] = {}
        stored = step | {name: self._layout.vector(step[name]) for name in OBSERVATIONS}
        for (name, pool), image in zip(self._pools.items(), self._layout.images, strict=True):
            both = [step[key][..., image.span] for key in OBSERVATIONS]
            frames = np.stack(both, 2, dtype=image.dtype, casting="unsafe")
            frames = np.ascontiguousarray(frames.reshape(-1, image.frame_size))
            slots, new = pool.take(frames)
            held = self._held[name][time]
            if self.written >= self.length:
                pool.release(held)
            held[:] = slots.reshape(held.shape)
            stored[name] = held
            news |= {f"new {name}": slots[new], FRAMES + name: frames[new]}
        there = self._add(stored, news)
        for name, pool in self._pools.items():
            pool.values.index_copy_(0, there[f"new {name}"], there[FRAMES + name])

    def load(self, steps: Transitions) -> None:
        if self._pools.keys() <= steps.keys():  # another replay's
            super().load(steps)
            self._restore_pools(steps)
            return
        for time in range(len(steps["obs"]))[-self.length :]:
            step = {name: x[time].repeat(self.runs // x.shape[1], 0) for name, x in steps.items()}
            self._require_bytes(step)
            self.add(step)
        self.columns["follows"][0].zero_()

    def fetch(self, name: str, rows: Tensor) -> Tensor:
        values = super().fetch(name, rows)
        if name not in OBSERVATIONS:
            return values
        images = []
        for key, pool in self._pools.items():
            slots = super().fetch(key, rows).select(-2, OBSERVATIONS.index(name))
            images.append(pool.values.index_select(0, slots.reshape(-1)).view(*rows.shape, -1))
        if not self._layout.vector_size:
            return images[0] if len(images) == 1 else torch.cat(images, -1)
        *before, last = values.split([gap.stop - gap.start for gap in self._layout.gaps], -1)
        pairs = zip(before, images, strict=True)
        return torch.cat([*(x.float() for pair in pairs for x in pair), last], -1)

    def contents(self, *names: str) -> list[Tensor]:
        return [self.fetch(name, self.stored_rows()) for name in names]

    def state(self, copy: bool = True) -> State:
        frames = {FRAMES + name: pool.state(copy) for name, pool in self._pools.items()}
        return super().state(copy) | frames

    def restore(self, state: State) -> None:
        super().restore(state)
        self._restore_pools(state)

    def _restore_pools(self, state: State) -> None:
        for name, pool in self._pools.items():
            slots: Array = self.stored(name).cpu().numpy()
            self._held[name][: self.filled] = slots
            pool.restore(state[FRAMES + name], slots)

    def _require_bytes(self, step: Transitions) -> None:
        for image in self._layout.images:
            values = np.stack([step[name][..., image.span] for name in OBSERVATIONS])
            if image.is_bytes and (values != values.clip(0, 255).round()).any():
                raise SfrlError(
                    "the environment's images hold whole numbers from 0 to 255, and the dataset's "
                    "do not. Give its obs and next_obs as the environment returns them."
                )

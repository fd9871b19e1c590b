"""Frames that are held once, however many observations show them."""

import heapq
from hashlib import sha256

import numpy as np
import torch
from torch import Tensor

from sfrl.core import machine
from sfrl.core.images import Image
from sfrl.core.state import Array, in_blocks

GROWTH = 1.25


class FramePool:
    """A frame is known by its content, and keeps its slot for as long as anything uses it.

    The lowest free slot is taken first, so memory that is never needed is never touched.
    """

    values: Tensor  # [slot, frame's value]

    def __init__(self, image: Image, room: int, device: torch.device) -> None:
        dtype = getattr(torch, image.dtype.name)
        self.values = torch.empty(room, image.frame_size, dtype=dtype, device=device)
        self.values[0].zero_()  # where rows that have not been written point
        self._slots: dict[bytes, int] = {}
        self._digests: list[bytes] = []  # by slot, as far as any has been taken
        self._uses: list[int] = []
        self._free: list[int] = []  # a heap

    def take(self, frames: Array) -> tuple[Array, Array]:
        """The slots [n] of `frames` [n, value], and which of the frames must be written there."""
        slots, new = [], []
        for index, frame in enumerate(frames):
            digest = sha256(frame).digest()
            if (slot := self._slots.get(digest)) is None:
                slot = self._slots[digest] = self._free_slot()
                self._digests[slot] = digest
                new.append(index)
            self._uses[slot] += 1
            slots.append(slot)
        self._make_room(len(self._uses))
        return np.array(slots), np.array(new, np.int64)

    def release(self, slots: Array) -> None:
        for slot in slots.ravel().tolist():
            self._uses[slot] -= 1
            if not self._uses[slot]:
                del self._slots[self._digests[slot]]
                heapq.heappush(self._free, slot)

    def state(self, copy: bool) -> Array:
        return self.values[: len(self._uses)].to("cpu", copy=copy).numpy()

    def restore(self, frames: Array, slots: Array) -> None:
        """Hold a `state`'s frames, of which these `slots` are in use."""
        self._make_room(len(frames))
        self._uses, self._digests = np.bincount(slots.ravel(), minlength=len(frames)).tolist(), []
        for block in in_blocks(frames):
            start = len(self._digests)
            self.values[start : start + len(block)] = torch.tensor(block).to(self.values.device)
            self._digests += [sha256(frame).digest() for frame in block]
        self._slots = {x: slot for slot, x in enumerate(self._digests) if self._uses[slot]}
        self._free = [slot for slot, uses in enumerate(self._uses) if not uses]

    def _free_slot(self) -> int:
        if self._free:
            return heapq.heappop(self._free)
        self._uses.append(0)
        self._digests.append(b"")
        return len(self._uses) - 1

    def _make_room(self, slots: int) -> None:
        """Every episode has one frame more than it has steps, so very short ones may need this."""
        old = self.values
        if slots > len(old):
            room = int(GROWTH * slots)
            if old.is_cpu:
                remedy = "steps or agent.capacity: these episodes are short, and each adds a frame"
                machine.require_memory(room * old[0].nbytes, machine.free_memory(), "main", remedy)
            self.values = old.new_empty(room, old.shape[1])
            self.values[: len(old)] = old

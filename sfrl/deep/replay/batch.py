"""What one update learns from."""

import torch
from torch import Tensor

from sfrl.deep.replay.storage import Replay


class Batch:
    """Replay's `rows` [run, batch]. A column is fetched when it is first read."""

    obs: Tensor  # [run, batch, obs] float32, or uint8 if it holds only images of bytes
    action: Tensor  # [run, batch, *action_shape]
    next_obs: Tensor  # [run, batch, obs] before any reset
    features: Tensor  # [run, batch, feature] φ
    discount: Tensor  # [run, batch] γ, or 0 where the episode terminated
    follows: Tensor  # [run, batch] whether this step continues the one stored before it
    probability: Tensor  # [run, batch] μ(action | obs)
    task: Tensor  # [run, batch] the number of the task that was being played

    def __init__(self, replay: Replay, rows: Tensor) -> None:
        self.replay, self.rows = replay, rows

    def __getattr__(self, name: str) -> Tensor:
        if name not in self.replay.rows:
            raise AttributeError(f"replay has no column {name!r}, only {list(self.replay.rows)}")
        values = self.replay.fetch(name, self.rows)
        setattr(self, name, values)
        return values

    def window(self, steps: int) -> "Batch":
        """The `steps` that start at each row: columns become [run, time, batch, ...]."""
        rows, stride = self.rows.unsqueeze(1), self.replay.stride
        if steps > 1:
            ahead = torch.arange(0, steps * stride, stride, device=rows.device)
            rows = (rows + ahead.unsqueeze(1)) % (self.replay.length * stride)
        return Batch(self.replay, rows)

    def last(self) -> "Batch":
        """Of a window: the last step [run, 1, batch] that follows on from its first."""
        steps = self.follows[:, 1:].cumprod(1).sum(1, keepdim=True)
        return Batch(self.replay, self.rows.gather(1, steps))

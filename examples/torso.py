"""A network of your own: `agent.torso=torso:Residual +agent.torso_kwargs.width=96`."""

from torch import nn


class Residual(nn.Module):
    def __init__(self, observation_space, width=128):
        super().__init__()
        self.first = nn.Linear(observation_space.shape[0], width)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, obs):  # [batch, obs] to [batch, width]
        x = self.first(obs)
        return (x + self.block(x)).relu()

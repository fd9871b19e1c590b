# Any Gymnasium environment: GymnasiumSettings in sfrl/envs/gym_adapter.py
defaults:
  - /defaults/gymnasium@_here_

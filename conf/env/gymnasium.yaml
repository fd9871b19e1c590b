# Any Gymnasium environment: GymnasiumSettings in sfrl/envs/gym/adapter.py
defaults:
  - /defaults/gymnasium@_here_

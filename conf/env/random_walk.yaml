# The random walk: RandomWalkSettings in sfrl/envs/random_walk.py
defaults:
  - /defaults/random_walk@_here_

# A goal-conditioned DQN: DqnSettings in sfrl/deep/settings.py
defaults:
  - /defaults/dqn@_here_

# A goal-conditioned DQN: DqnSettings in sfrl/deep/settings/dqn.py
defaults:
  - /defaults/dqn@_here_

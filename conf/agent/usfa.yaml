# Task-conditioned successor features: UsfaSettings in sfrl/deep/settings.py
defaults:
  - /defaults/usfa@_here_

# Task-conditioned successor features: UsfaSettings in sfrl/deep/settings/usfa.py
defaults:
  - /defaults/usfa@_here_

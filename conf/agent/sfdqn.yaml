# Deep successor features: SfdqnSettings in sfrl/deep/settings.py
defaults:
  - /defaults/sfdqn@_here_

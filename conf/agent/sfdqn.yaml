# Deep successor features: SfdqnSettings in sfrl/deep/settings/sfdqn.py
defaults:
  - /defaults/sfdqn@_here_

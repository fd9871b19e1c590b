# φ from the environment: GivenFeatures in sfrl/deep/features/settings.py
defaults:
  - /defaults/given@_here_

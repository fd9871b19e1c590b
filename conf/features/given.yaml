# φ from the environment: GivenFeatures in sfrl/deep/settings.py
defaults:
  - /defaults/given@_here_

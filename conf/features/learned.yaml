# φ learned from rewards: LearnedFeatures in sfrl/deep/settings.py
defaults:
  - /defaults/learned@_here_

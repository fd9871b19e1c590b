# φ learned from rewards: LearnedFeatures in sfrl/deep/features/settings.py
defaults:
  - /defaults/learned@_here_

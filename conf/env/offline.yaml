# No simulator, only a dataset: OfflineSettings in sfrl/envs/offline.py
defaults:
  - /defaults/offline@_here_

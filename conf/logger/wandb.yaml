# The run's folder, mirrored to Weights & Biases: LoggerSettings in sfrl/runs/config.py
defaults:
  - /defaults/logger@_here_
  - _self_
kind: wandb

# @package _global_
# SFDQN on any Gymnasium environment: set env.id. By default each feature is a training task.
defaults:
  - /app/gymnasium
  - override /env: gymnasium
  - override /agent: sfdqn_own_targets
  - override /returns: fading

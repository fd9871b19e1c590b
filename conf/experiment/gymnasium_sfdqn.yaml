# @package _global_
# SFDQN on any Gymnasium environment: set env.id. By default each feature is a training task.
defaults:
  - override /env: gymnasium

steps: 100000
gamma: 0.95
eval:
  epsilon: 0.0

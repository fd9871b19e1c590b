# @package _global_
# USFA on weights drawn over all twelve features. No task is held out: this is task-agnostic.
defaults:
  - override /agent: usfa
  - override /returns: one_step

steps: 400000
gamma: 0.8
agent:
  draw: simplex
  layer_norm: true
  dueling: true
  value_loss: 1.0
  batch: 256
  epsilon: 0.6
  target_epsilon: 0.8
  tau: 0.15

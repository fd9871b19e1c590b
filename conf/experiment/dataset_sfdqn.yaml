# @package _global_
# SFDQN on transitions that were collected elsewhere, with no simulator: set dataset.source.
defaults:
  - override /env: offline
  - override /returns: one_step  # exact, whatever policy collected the data

gamma: 0.95
agent:
  layer_norm: true
  lr: 2.0e-3

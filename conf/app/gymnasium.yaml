# @package _global_
# What the experiments for any Gymnasium environment share.
steps: 150000
gamma: 0.95
agent:
  envs: 16
  epsilon: 0.1
  epsilon_final: 0.3
  hold: 20
  scouts: 0.125
  layer_norm: true
  one_hot: true
  dueling: true
  batch: 128
  tau: 0.2
  lr: 3.0e-3
  priority: 1.0
  value_loss: 1.0
eval:
  epsilon: 0.0

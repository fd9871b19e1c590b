# @package _global_
# What the two reacher recipes of Barreto et al. (2017) share.
steps: 800000
gamma: 0.9
env:
  time_limit: 500
agent:
  envs: 1
  order: in_turn
  epsilon: 0.1
  warmup: 0
  hidden: [256, 256]
  activation: tanh
  normalise: false
  batch: 32
  lr: 1.0e-3
  lr_final: 1.0
  tau: 1.0
  target_every: 1000
eval:
  every: 20000

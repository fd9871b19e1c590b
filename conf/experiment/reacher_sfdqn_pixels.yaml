# @package _global_
# The main experiment from rendered frames: the agent sees two grey pictures of the arm.
defaults:
  - override /agent: sfdqn_soft

steps: 200000
gamma: 0.8
env:
  pixels: 32
agent:
  layer_norm: true
  lr: 3.0e-3
eval:
  every: 100000

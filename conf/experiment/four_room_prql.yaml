# @package _global_
# Q-learning with probabilistic reuse of earlier tasks' policies.
defaults:
  - override /env: four_room
  - override /agent: linear
  - override /returns: null
  - override /features: null

gamma: 0.95
tasks:
  count: 250
agent:
  algorithm: prql
  basis:
    width: 0.1
  initial_q_weight: 0.05
  reuse_sharpness: 100

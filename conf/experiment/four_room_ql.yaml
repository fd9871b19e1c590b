# @package _global_
# Q-learning that starts each task afresh.
defaults:
  - override /env: four_room
  - override /agent: linear
  - override /returns: null
  - override /features: null

gamma: 0.95
tasks:
  count: 250
agent:
  algorithm: ql
  basis:
    width: 0.04
  step_size: 0.1
  initial_q_weight: 0.2

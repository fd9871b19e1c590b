# @package _global_
# SFQL-8: QL for 20 tasks, then SFQL on 8 features fitted to their rewards.
defaults:
  - override /env: four_room
  - override /agent: linear
  - override /returns: null
  - override /features: null

gamma: 0.95
tasks:
  count: 250
agent:
  learned_features:
    size: 8
  initial_q_weight: 0.05
  initial_w: 1.0
  w_step_size: 0.01
  w_refresh: 200

# @package _global_
# SFQL-8: QL for 20 tasks, then SFQL on up to 8 features fitted to their rewards.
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
